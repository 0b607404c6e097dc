"""Chat templates with the structure of seven families', in this suite's own tokens.

<|end|> ends a turn in each of them.
"""

# A date, tools in the first user turn, trimmed content, and one call a turn.
LLAMA3 = """{{- bos_token }}
{%- set day = strftime_now("%d %b %Y") if strftime_now is defined else "long ago" %}
{%- set has_system = messages[0].role == 'system' %}
{{- '<|start|>system\\n\\nDate: ' + day + '\\n\\n' }}
{{- (messages[0].content | trim if has_system else '') + '<|end|>' }}
{%- for turn in messages[1 if has_system else 0:] %}
  {%- if 'tool_calls' in turn %}
    {%- set call = turn.tool_calls[0].function %}
    {{- '<|start|>assistant\\n\\n{"name": "' + call.name + '", "parameters": ' }}
    {{- call.arguments | tojson }}{{ '}<|end|>' }}
  {%- elif turn.role == 'tool' %}
    {{- '<|start|>ipython\\n\\n' }}{{ turn.content | tojson }}<|end|>
  {%- else %}
    {{- '<|start|>' + turn.role + '\\n\\n' }}
    {%- if loop.first and tools is not none %}
      {%- for tool in tools %}{{ tool | tojson(indent=4) }}{{ '\\n\\n' }}{% endfor %}
    {%- endif %}
    {{- turn.content | trim + '<|end|>' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|start|>assistant\\n\\n' }}{% endif %}"""

QWEN_TOOLS = """{%- set has_system = messages[0].role == 'system' %}
{{- '<|start|>system\\n' + (messages[0].content if has_system else 'Be helpful.') }}
{%- for tool in tools or [] %}{{ '\\n' }}{{ tool | tojson }}{% endfor %}{{ '<|end|>\\n' }}
{%- macro calls(turn) %}
  {%- for call in turn.tool_calls or [] %}
    {{- '\\n<call>{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson }}{{ '}</call>' }}
  {%- endfor %}
{%- endmacro %}
"""

# A default system prompt, and tools' results within a user's turn.
QWEN25 = (
    QWEN_TOOLS
    + """{%- for turn in messages if turn.role != 'system' %}
  {%- if turn.role == 'tool' %}
    {{- '<|start|>user\\n<result>' + turn.content + '</result><|end|>\\n' }}
  {%- else %}
    {{- '<|start|>' + turn.role + '\\n' + (turn.content or '') + calls(turn) + '<|end|>\\n' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|start|>assistant\\n' }}{% endif %}"""
)

# Reasoning is kept only after the last question, and the last reply always has a think block.
QWEN3 = (
    QWEN_TOOLS
    + """{%- set found = namespace(question=0) %}
{%- for turn in messages %}
  {%- if turn.role == 'user' %}{% set found.question = loop.index0 %}{% endif %}
{%- endfor %}
{%- for turn in messages %}
  {%- if turn.role == 'assistant' %}
    {%- set parts = (turn.content or '').split('</think>') %}
    {%- set inline = parts[0].split('<think>')[-1] if parts | length > 1 else '' %}
    {%- set thought = turn.reasoning_content | default(inline) %}
    {{- '<|start|>assistant\\n' }}
    {%- if loop.index0 > found.question and (loop.last or thought) %}
      {{- '<think>\\n' + thought.strip('\\n') + '\\n</think>\\n\\n' }}
    {%- endif %}
    {{- parts[-1].lstrip('\\n') + calls(turn) + '<|end|>\\n' }}
  {%- elif turn.role != 'system' %}
    {{- '<|start|>user\\n' + ('<result>' if turn.role == 'tool' else '') + turn.content }}
    {{- '<|end|>\\n' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}
  {{- '<|start|>assistant\\n' }}
  {{- '<think>\\n\\n</think>\\n\\n' if enable_thinking is false else '' }}
{%- endif %}"""
)

# The prompt opens a think block, and a finished chat has no reasoning at all.
DEEPSEEK_R1 = """{{- bos_token }}
{%- for turn in messages %}
  {%- if turn.role == 'system' %}{{ turn.content }}
  {%- elif turn.role == 'user' %}{{ '<|start|>User:' + turn.content }}
  {%- else %}{{ '<|start|>Bot:' + turn.content.split('</think>')[-1] + '<|end|>' }}
  {%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|start|>Bot:<think>\\n' }}{% endif %}"""

# Turns must alternate, and the system prompt joins the first.
GEMMA = """{{- bos_token }}
{%- set has_system = messages[0].role == 'system' %}
{%- for turn in messages[1 if has_system else 0:] %}
  {%- if (turn.role == 'user') != (loop.index0 is even) %}
    {{- raise_exception('the roles do not alternate') }}
  {%- endif %}
  {{- '<|start|>' + ('model' if turn.role == 'assistant' else 'user') + '\\n' }}
  {%- if loop.first and has_system %}{{ messages[0].content + '\\n\\n' }}{% endif %}
  {{- turn.content | trim + '<|end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|start|>model\\n' }}{% endif %}"""

# No prompt for the reply; the system prompt and tools move to the last question.
MISTRAL = """{{- bos_token }}
{%- set last_question = messages | selectattr('role', 'equalto', 'user') | list | last %}
{%- for turn in messages if turn.role != 'system' %}
  {%- if turn.role == 'user' %}
    {%- if tools and turn == last_question %}{{ '[TOOLS]' + tools | tojson }}{% endif %}
    {{- '[ASK] ' }}
    {%- if loop.last and messages[0].role == 'system' %}
      {{- messages[0].content + '\\n\\n' }}
    {%- endif %}
    {{- turn.content + '[/ASK]' }}
  {%- elif turn.tool_calls is defined %}
    {{- '[CALLS]' + turn.tool_calls | map(attribute='function') | list | tojson + eos_token }}
  {%- elif turn.role == 'tool' %}{{ '[RESULT]' + turn.content | string + '[/RESULT]' }}
  {%- else %}{{ ' ' + turn.content | trim + eos_token }}
  {%- endif %}
{%- endfor %}"""

# A finished chat ends with a second special token.
PHI = """{%- for turn in messages %}
  {{- '<|start|>' + turn.role + '\\n' + turn.content + '<|end|>\\n' }}
{%- endfor %}
{{- '<|start|>assistant\\n' if add_generation_prompt else '<|endoftext|>' }}"""
