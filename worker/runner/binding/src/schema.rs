//! JSON Schema.

use boon::{Compiler, Schemas, SchemeUrlLoader};
use serde_json::Value;

use crate::{Bytes, Reply, reply};

/// # Safety
/// Both must be readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn temper_schema_matches(schema: Bytes, values: Bytes) -> Reply {
    reply(|| {
        const NAME: &str = "urn:temper:schema";
        let mut compiler = Compiler::new();
        // With no loader, a `$ref` cannot read a file or the network.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let mut schemas = Schemas::new();
        let schema = serde_json::from_str(unsafe { schema.text() }?)?;
        let in_full = |error| format!("{error:#}");
        compiler.add_resource(NAME, schema).map_err(in_full)?;
        let index = compiler.compile(NAME, &mut schemas).map_err(in_full)?;
        let values: Vec<Value> = serde_json::from_str(unsafe { values.text() }?)?;
        let matches = |value| u8::from(schemas.validate(value, index).is_ok());
        Ok(values.iter().map(matches).collect())
    })
}
