//! The outermost blocks of a Markdown text.

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::{Bytes, Reply, reply, word_bytes};

/// # Safety
/// `markdown` must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_markdown_blocks(markdown: Bytes) -> Reply {
    reply(|| {
        let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let mut words = Vec::new();
        let mut depth = 0;
        for (event, bytes) in
            Parser::new_ext(unsafe { markdown.text() }?, options).into_offset_iter()
        {
            match event {
                Event::Start(tag) => {
                    if depth == 0 {
                        let heading = matches!(tag, Tag::Heading { .. });
                        words.extend([u32::try_from(bytes.start)?, heading.into()]);
                    }
                    depth += 1;
                }
                Event::End(_) => depth -= 1,
                _ => {}
            }
        }
        Ok(word_bytes(words.into_iter()))
    })
}
