# Anthropic's Messages API. The key comes from ANTHROPIC_API_KEY. docs/reference/agents.md explains every key.
version: 1
kind: anthropic
model: claude-opus-5-6
effort: high
max_tokens: 32000
context_tokens: 200000
conversations: 1 # With more, one thinks while another is on the GPU.
attempts: 40 # Enough for an outage of an hour.
# --dollars needs your prices, for a million tokens: --prices input=N,output=N,cache_read=N
