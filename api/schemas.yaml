# JSON Schemas (2020-12, within what draft-07 shares) of all that Echo reads and
# writes. openapi.yaml and asyncapi.yaml refer to them.
# Commands are strict. Events and answers may gain fields, so ignore unknown ones.

Id:
  type: string
  pattern: '^[A-Za-z0-9_-]{1,128}$'
RecordId:
  description: An id. The operator and NATS know a tenant's record with the tenant before it, as acme:demo.
  type: string
  pattern: '^([A-Za-z0-9_-]{1,64}:)?[A-Za-z0-9_-]{1,128}$'
TenantName:
  type: string
  pattern: '^[A-Za-z0-9_-]{1,64}$'
Role:
  type: string
  enum: [user, assistant, system, tool]
Time:
  type: string
  format: date-time
Code:
  type: string
  enum: [bad_json, unknown_field, bad_subject, invalid, limit, id_conflict, not_found, not_idle, invalid_answer,
    over_budget, timeout, unavailable, unauthorized, forbidden, internal]
Error:
  type: object
  required: [code, error]
  properties:
    code: {$ref: '#/Code'}
    error: {type: string, description: 'The cause, for people.'}

# Commands

Command:
  oneOf:
    - $ref: '#/MessageCommand'
    - $ref: '#/BatchCommand'
    - $ref: '#/ConfigureCommand'
    - $ref: '#/TargetCommand'
    - $ref: '#/RetryCommand'
    - $ref: '#/AnswerCommand'
    - $ref: '#/BareCommand'
    - $ref: '#/DeleteCommand'
    - $ref: '#/ExchangeCommand'
MessageCommand:
  description: One message. It needs a text, unless it is tool traffic or has raw.
  type: object
  additionalProperties: false
  properties:
    type: {type: string, enum: [message]}
    id: {$ref: '#/Id'}
    role: {$ref: '#/Role'}
    author: {type: string}
    text: {type: [string, 'null'], description: At most 512 KiB.}
    time: {type: [string, number], description: RFC 3339 or epoch seconds; the time of arrival by default.}
    pinned: {type: boolean, description: 'Keeps the message in every context, whole.'}
    metadata: {type: object, description: Stored and never read; at most 16 KiB.}
    tool_calls: {type: array, maxItems: 256, items: {$ref: '#/ToolCall'}}
    tool_call_id: {type: string}
    name: {type: string, description: The tool that gave this result.}
    is_error: {type: boolean}
    reply: {type: boolean, description: Asks the record's agent to answer.}
    tool_context: {type: object, description: Reaches the run's tools and nothing else.}
    format: {type: string, enum: [openai, responses, anthropic, gemini]}
    raw: {type: object, description: 'A provider''s own message, in that format.'}
    continues: {type: boolean, description: Marks a later piece of a provider's message that Echo keeps as several.}
BatchCommand:
  description: Messages that are taken all or none.
  type: object
  additionalProperties: false
  required: [type, messages]
  properties:
    type: {type: string, enum: [batch]}
    id: {$ref: '#/Id'}
    messages: {type: array, minItems: 1, maxItems: 500, items: {$ref: '#/MessageCommand'}}
ConfigureCommand:
  description: Changes the record's options from here on.
  type: object
  additionalProperties: false
  required: [type, options]
  properties:
    type: {type: string, enum: [configure]}
    id: {$ref: '#/Id'}
    options: {$ref: '#/Options'}
TargetCommand:
  description: Acts on one message. remove erases its text for good. rewind takes it and all later ones out of the conversation.
  type: object
  additionalProperties: false
  required: [type, message]
  properties:
    type: {type: string, enum: [pin, unpin, restore, remove, rewind]}
    id: {$ref: '#/Id'}
    message: {$ref: '#/Id'}
RetryCommand:
  description: Has the agent answer a message again, whose run has failed or was stopped.
  type: object
  additionalProperties: false
  required: [type, message]
  properties:
    type: {type: string, enum: [retry]}
    id: {$ref: '#/Id'}
    message: {$ref: '#/Id'}
    tool_context: {type: object}
AnswerCommand:
  description: Answers one of the agent's questions.
  type: object
  additionalProperties: false
  required: [type, elicitation]
  properties:
    type: {type: string, enum: [answer]}
    id: {$ref: '#/Id'}
    elicitation: {$ref: '#/Id'}
    action: {type: string, enum: [accept, decline, cancel]}
    value: {description: Must fit the question's schema.}
    tool_context: {type: object}
BareCommand:
  description: cancel ends the record's run and every earlier request for one.
  type: object
  additionalProperties: false
  required: [type]
  properties:
    type: {type: string, enum: [cancel]}
    id: {$ref: '#/Id'}
DeleteCommand:
  description: Erases the record.
  type: object
  additionalProperties: false
  required: [type]
  properties:
    type: {type: string, enum: [delete]}
    id: {$ref: '#/Id'}
    idle_since:
      type: [string, number]
      description: 'RFC 3339 or epoch seconds. If the record has been updated after this, or has work under way, the delete is rejected with not_idle.'
    owner: {type: string, description: 'Set by the erasure of a user, to a hash of them. If the record is another''s, the delete is rejected with not_found.'}
ExchangeCommand:
  description: The proxy's own command, which brings a record to the conversation that it saw. An application sends a batch.
  type: object
  additionalProperties: false
  required: [type, exchange]
  properties:
    type: {type: string, enum: [exchange]}
    id: {$ref: '#/Id'}
    exchange: {$ref: '#/Exchange'}
    messages: {type: array, maxItems: 500, items: {$ref: '#/MessageCommand'}}
    options: {$ref: '#/Options'}
Exchange:
  description: >-
    A message's link is a hash of it and of all before it. By the links, ingest passes over the messages that the
    record has, and rewinds those that others replace.
  type: object
  additionalProperties: false
  properties:
    after: {type: integer, minimum: 0, description: Counts the conversation's messages before these.}
    link: {type: string, description: 'That of the last of them. If the record does not have it there, the messages are left out.'}
    notes: {type: array, items: {$ref: '#/ExchangeNote'}, description: One for each message.}
    ends: {type: boolean, description: Rewinds whatever the record has beyond these messages.}
    defaults: {$ref: '#/Options'}
    reserve: {type: integer, minimum: 0, description: 'The tokens of the request''s system text and tools, which the record lacks.'}
    blind: {type: boolean, description: The model has no tool to open a stub.}
    usage: {$ref: '#/ProxyUsage'}
ExchangeNote:
  type: object
  additionalProperties: false
  required: [link]
  properties:
    link: {$ref: '#/Id'}
    omitted: {type: integer, minimum: 0, description: 'The tokens of what was left out of the message, such as media.'}
    rounds: {type: array, items: {type: object}, description: 'The provider''s replies that the client saw as this one, if the model called echo_recall in them.'}
    round_tokens: {type: integer, minimum: 0, description: What they and their results add to a request.}
    round_room: {type: integer, minimum: 0, description: The tokens that those results had to share.}
    memories: {type: array, items: {$ref: '#/Source'}, description: Those that were put before this reply.}
    memory_tokens: {type: integer, minimum: 0}
    searches: {type: array, items: {type: array, items: {$ref: '#/Source'}}, description: What each search in its rounds found.}
Source:
  description: Where a memory is from.
  type: object
  additionalProperties: false
  required: [record, 'n']
  properties:
    record: {type: string, description: A name within the tenant.}
    'n': {type: integer}
    from: {type: integer, description: The byte of the text at which the quote begins.}
ToolCall:
  type: object
  required: [name]
  properties:
    id: {type: string}
    name: {type: string}
    arguments: {description: 'A JSON object, or a string that holds one.'}
Options:
  type: object
  additionalProperties: false
  properties:
    topic: {type: string, description: 'S or NS, then IMT, NMT<n> or ATE<n>; or none.'}
    filter: {type: boolean, description: Exclude messages that are not pertinent to the topic.}
    sensitivity: {type: number, minimum: 0, maximum: 1, description: 0 keeps nearly all; 1 catches nearly every stray.}
    shift_after: {type: integer, minimum: 1, maximum: 100, description: So many consecutive messages make a new topic.}
    capacity: {type: integer, minimum: 0, description: Messages in the window; 0 is unlimited.}
    max_tokens: {type: integer, minimum: 0, description: Tokens in the context; 0 is unlimited.}
    archive: {type: boolean, description: Replace long messages in the window with stubs.}
    archive_over: {type: integer, minimum: 0, description: 'What is long, in tokens.'}
    keep_recent: {type: integer, minimum: 0, description: So many newest messages stay whole while they fit.}
    summary: {type: boolean, description: Keep a running summary of evicted messages.}
    agent: {type: string, description: The configured agent that replies.}
    preset:
      type: string
      enum: [classic, thrifty]
      description: 'Sets several options; the others in the same command win. classic: the defaults, but for agent, cache, system, title, user and memory. thrifty: compaction stepped, capacity 0, max_tokens 100000.'
    compaction: {type: string, enum: [rolling, stepped], description: 'rolling changes the context a little with every message; stepped rarely, so that a prompt cache holds.'}
    cache: {$ref: '#/CacheOptions'}
    system: {type: string, description: 'A system prompt that leads every context, of at most 512 KiB. An empty one takes it away.'}
    title: {type: string, description: 'A name for people, of at most 256 bytes. An empty one takes it away.'}
    user: {type: string, description: 'Whose record it is, in at most 256 bytes. An empty one takes that away.'}
    memory: {type: boolean, description: 'A context with q, a run and the proxy also get what search finds in the user''s other records.'}
CacheOptions:
  description: The provider's prompt cache. A field that is left out stays as it is.
  type: object
  additionalProperties: false
  properties:
    read: {type: number, minimum: 0, maximum: 1, description: 'The price of a cached token, as a ratio to plain input.'}
    write: {type: number, minimum: 1, maximum: 10, description: 'The price of caching a token, as a ratio to plain input.'}
    lifetime: {type: string, description: 'How long an unused prefix lasts, such as 5m or 1h.'}
Settings:
  description: The options in force.
  type: object
  required: [topic, filter, sensitivity, shift_after, capacity, max_tokens, archive, archive_over, keep_recent, summary, agent, compaction, cache, memory]
  properties:
    topic: {type: string}
    filter: {type: boolean}
    sensitivity: {type: number}
    shift_after: {type: integer}
    capacity: {type: integer}
    max_tokens: {type: integer}
    archive: {type: boolean}
    archive_over: {type: integer}
    keep_recent: {type: integer}
    summary: {type: boolean}
    agent: {type: string}
    compaction: {type: string}
    cache: {$ref: '#/Cache'}
    system: {type: string, description: 'Absent if there is none, in a list of records, and for a record token.'}
    title: {type: string}
    user: {type: string, description: 'Absent if there is none, and for a record token.'}
    memory: {type: boolean}
Cache:
  type: object
  required: [read, write, lifetime]
  properties:
    read: {type: number}
    write: {type: number}
    lifetime: {type: string}

# Events, and the data of each type

Event:
  type: object
  required: [v, record, seq, type, time, data]
  properties:
    v: {type: integer, enum: [1]}
    record: {type: string}
    seq: {type: integer, description: Counts the record's events from 1.}
    type: {type: string, description: asyncapi.yaml lists the types and their data.}
    time: {$ref: '#/Time'}
    data: {type: object}
    request: {type: string, description: 'The command''s Echo-Request header, on the events that took it in or rejected it.'}
    position: {type: integer, description: The command has settled once record.settled reports this position or a later one.}
    last: {type: boolean, description: Marks the last event of this request.}
Ref:
  type: object
  required: [id]
  properties:
    id: {type: string}
Accepted:
  type: object
  required: [id, 'n', role, author, text, tokens]
  properties:
    id: {type: string}
    'n': {type: integer, description: 'Its position, from 1.'}
    role: {$ref: '#/Role'}
    author: {type: string}
    text: {type: string}
    tokens: {type: integer}
    truncated: {type: boolean, description: A field was cut to fit one NATS message.}
Reason:
  type: string
  enum: [on_topic, off_topic, anchor, follows, topic_changed, no_topic, filter_off, system, pinned, answer, unjudged]
Verdict:
  type: object
  required: [id, reason, topic, judge]
  properties:
    id: {type: string}
    reason: {$ref: '#/Reason'}
    topic: {type: string}
    judge: {type: string, description: local or llm.}
    fallback: {type: boolean, description: The local judge stood in for a failed model.}
Topic:
  type: object
  required: [topic]
  properties:
    topic: {type: string}
    previous: {type: string}
    since: {type: string, description: The id of the new topic's first message.}
    from: {type: array, items: {type: string}, description: The ids of the messages that the label was made from.}
Archived:
  type: object
  required: [id, archive_id, text]
  properties:
    id: {type: string}
    archive_id: {type: string}
    text: {type: string, description: The stub.}
Summary:
  type: object
  required: [text]
  properties:
    text: {type: string}
Compacted:
  type: object
  required: [through, reason, tokens_before, tokens_after]
  properties:
    through: {type: integer, description: It came after the message with this n.}
    reason: {type: string, enum: [budget, capacity, savings, lapsed]}
    tokens_before: {type: integer}
    tokens_after: {type: integer}
    archived: {type: integer, description: The messages that it gave a stub or a shorter one.}
    dropped: {type: integer, description: The messages that it took out.}
    first: {type: integer, description: The position of the earliest of those.}
Rewound:
  type: object
  required: [id, 'n', through]
  properties:
    id: {type: string, description: The first message that has left.}
    'n': {type: integer, description: Its position.}
    through: {type: integer, description: The position of the last.}
Exchanged:
  type: object
  required: [added]
  properties:
    added: {type: integer, description: Counts the exchange's messages that were new to the record.}
    usage: {$ref: '#/ProxyUsage'}
Settled:
  type: object
  required: [through, position]
  properties:
    through: {type: integer, description: 'Messages up to this n are judged, archived and evicted as due.'}
    position: {type: integer, description: Counts other commands too.}
Configured:
  type: object
  required: [options]
  properties:
    options: {$ref: '#/Settings'}
Reset:
  description: The events from and through these numbers told of commits that the store has lost. Their erasures still hold.
  type: object
  required: [from, through]
  properties:
    from: {type: integer}
    through: {type: integer}
Rejected:
  type: object
  required: [id, code, error]
  properties:
    id: {type: string}
    code: {$ref: '#/Code'}
    error: {type: string}
Usage:
  type: object
  required: [calls, input_tokens, output_tokens]
  properties:
    calls: {type: integer}
    input_tokens: {type: integer}
    output_tokens: {type: integer}
Run:
  type: object
  required: [run, message]
  properties:
    run: {type: string}
    message: {type: string, description: The id of the message that it answers.}
Stop:
  type: string
  enum: [end, length, max_steps, cancelled, superseded, expired, off_topic]
RunResult:
  type: object
  required: [run, message, text, usage, stop]
  properties:
    run: {type: string}
    message: {type: string}
    text: {type: string}
    reply: {type: string, description: The id of the assistant message that holds the text.}
    usage: {$ref: '#/Usage'}
    stop: {$ref: '#/Stop'}
    truncated: {type: boolean}
RunFailure:
  type: object
  required: [run, message, code, error]
  properties:
    run: {type: string}
    message: {type: string}
    code: {type: string}
    error: {type: string}
Tool:
  type: object
  required: [run, call, name, arguments]
  properties:
    run: {type: string}
    call: {type: string}
    name: {type: string}
    arguments: {description: As the model wrote them.}
    truncated: {type: boolean}
ToolResult:
  type: object
  required: [run, call, name, arguments, result, outcome]
  properties:
    run: {type: string}
    call: {type: string}
    name: {type: string}
    arguments: {description: As the model wrote them.}
    truncated: {type: boolean}
    result: {type: string}
    outcome: {type: string, enum: [ok, error, unknown]}
Elicitation:
  type: object
  required: [run, id, component, input, schema, expires_at]
  properties:
    run: {type: string}
    id: {type: string}
    component: {type: string, description: 'pills, multi, otp, doctor_list, form, url, or a tool''s own.'}
    input: {description: What the component shows.}
    schema: {description: The JSON Schema of a valid answer.}
    secret: {type: boolean, description: The answer reaches tools only.}
    expires_at: {$ref: '#/Time'}
Closed:
  type: object
  required: [id, outcome]
  properties:
    id: {type: string}
    outcome: {type: string, enum: [accepted, declined, cancelled, expired, superseded]}
Delta:
  description: A piece of a reply. Text appends, and a higher attempt starts that step again.
  type: object
  required: [run, step, attempt, text]
  properties:
    run: {type: string}
    step: {type: integer}
    attempt: {type: integer}
    text: {type: string}
    index: {type: integer, description: 'Counts the attempt''s earlier pieces of text, so a gap shows that some were missed.'}
    retry: {type: string, description: The code with which the attempt before has failed. Such a piece has no text.}

# Reads

Query:
  description: The body of a read on NATS. Over HTTP its fields are parameters.
  type: object
  additionalProperties: false
  properties:
    after: {type: integer}
    cursor: {type: string}
    limit: {type: integer}
    order: {type: string}
    tenant: {type: string}
    user: {type: string}
    format: {type: string}
    alternate: {type: boolean}
    tools: {type: boolean}
    max_tokens: {type: integer}
    q: {type: string}
    k: {type: integer}
    through: {type: string}
    archive_id: {type: string}
    call: {$ref: '#/ModelCall'}
ModelCall:
  description: >-
    One tool call of a model: a ToolCall, an element of OpenAI's tool_calls, a function_call item of its Responses API,
    Anthropic's tool_use block, or Gemini's part or its functionCall.
  type: object
Records:
  type: object
  required: [records, total]
  properties:
    total: {type: integer, description: Counts those of all pages.}
    records: {type: array, items: {$ref: '#/Record'}}
    next: {type: string, description: The cursor of the next page; absent on the last.}
    proxy: {$ref: '#/ProxyUsage'}
Record:
  type: object
  required: [record, topic, anchor, options, messages, settled, summary, run, elicitations, tokens, usage, seq, updated_at]
  properties:
    record: {type: string}
    title: {type: string}
    user: {type: string}
    topic: {type: string}
    anchor: {type: string}
    options: {$ref: '#/Settings'}
    messages: {type: integer, description: All that were accepted.}
    removed: {type: integer, description: Those of them that were erased.}
    settled: {type: integer}
    summary: {type: string}
    run:
      oneOf: [{$ref: '#/Run'}, {type: 'null'}]
    elicitations: {type: array, items: {$ref: '#/Elicitation'}, description: The open questions.}
    tokens: {$ref: '#/Tokens'}
    usage: {$ref: '#/RecordUsage'}
    seq: {type: integer, description: The number of the latest event.}
    updated_at: {$ref: '#/Time'}
Tokens:
  type: object
  required: [history, window]
  properties:
    history: {type: integer}
    window: {type: integer}
RecordUsage:
  type: object
  required: [verdicts, labels, summaries, agent]
  properties:
    verdicts: {$ref: '#/Usage'}
    labels: {$ref: '#/Usage'}
    summaries: {$ref: '#/Usage'}
    agent: {$ref: '#/Usage'}
    proxy: {$ref: '#/ProxyUsage'}
ProxyUsage:
  description: Adds up requests that went through the proxy. Absent if there were none, and for a record token.
  type: object
  required: [requests, recalls, input_tokens, cached_tokens, cache_write_tokens, output_tokens, sent_tokens, history_tokens,
    cacheable, cache_misses, setup_changes]
  properties:
    requests: {type: integer, description: Those that the provider answered.}
    recalls: {type: integer, description: Calls of echo_recall that the proxy answered.}
    input_tokens: {type: integer, description: 'As the provider reported them, with those read from its cache and written to it.'}
    cached_tokens: {type: integer, description: Those that the provider read from its cache.}
    cache_write_tokens: {type: integer, description: Those that the provider wrote to its cache.}
    output_tokens: {type: integer, description: As the provider reported them.}
    sent_tokens: {type: integer, description: Echo's estimate of the input that it sent.}
    history_tokens: {type: integer, description: Echo's estimate of the whole histories that the client sent.}
    input_cost: {type: integer, description: 'What the reported input costs, in tokens at the plain price, by the record''s option cache.'}
    sent_cost: {type: integer, description: 'Echo''s estimate of that for what it sent, with a cache.'}
    history_cost: {type: integer, description: The same for the whole histories.}
    cacheable: {type: integer, description: Requests that the provider's cache should have served.}
    cache_misses: {type: integer, description: Those of them that it did not.}
    setup_changes: {type: integer, description: 'The misses at which the client had changed its model, system prompt or tools.'}
Message:
  description: A message as Echo gives it back. reply and tool_context never come back.
  type: object
  required: [text]
  properties:
    id: {type: string}
    role: {$ref: '#/Role'}
    author: {type: string}
    text: {type: string}
    time: {$ref: '#/Time'}
    pinned: {type: boolean}
    metadata: {description: As it was sent.}
    tool_calls: {type: array, items: {$ref: '#/ToolCall'}}
    tool_call_id: {type: string}
    name: {type: string}
    is_error: {type: boolean}
    format: {type: string}
    raw: {description: As it was sent.}
    continues: {type: boolean}
Stored:
  description: An original, and where it stands.
  allOf: [{$ref: '#/Message'}]
  type: object
  required: [id, 'n', author, status, reason, pinned, archive_id, tokens]
  properties:
    'n': {type: integer}
    status: {type: string, enum: [pending, included, excluded, evicted, rewound]}
    reason: {type: string, description: That of its verdict; empty while it is pending.}
    archive_id: {type: string}
    stub: {type: string, description: What stands for it while it is archived.}
    tokens: {type: integer}
    judge: {type: string, enum: [llm, fallback], description: 'Who gave the verdict, unless simply the local judge.'}
    compacted: {type: integer, description: The "through" of the stepped compaction that made its stub.}
    stop: {$ref: '#/Stop'}
    failure: {type: string, description: 'The code with which its run has failed. Likewise, stop is why that has finished, unless at its end.'}
    memories: {type: array, items: {$ref: '#/Find'}, description: 'The passages that the model was shown for this reply, in a page of messages.'}
    score: {type: number, description: Orders the results of one search.}
Outline:
  description: The course of a record, which outlasts its events.
  type: object
  required: [topics, compactions, tokens]
  properties:
    topics: {type: array, items: {$ref: '#/TopicStart'}, description: 'The latest 256, oldest first.'}
    compactions: {type: array, items: {$ref: '#/Compacted'}, description: Likewise.}
    tokens: {type: array, items: {type: integer}, description: 'What each message after "after" adds to the whole history; 0 if it was removed or rewound.'}
    next: {type: integer, description: The "after" for more of those; absent on the last page.}
TopicStart:
  type: object
  required: ['n', topic]
  properties:
    'n': {type: integer, description: The position from which the talk has this topic.}
    topic: {type: string, description: 'Empty for none, and for a label that was erased.'}
Messages:
  type: object
  required: [messages]
  properties:
    messages: {type: array, items: {$ref: '#/Stored'}}
    next: {type: integer, description: The "after" of the next page; absent on the last.}
Finds:
  type: object
  required: [messages]
  properties:
    messages: {type: array, items: {$ref: '#/Find'}, description: The best first.}
Find:
  description: A message of one of a user's records.
  type: object
  required: [record, id, 'n', role, author, time, text, score]
  properties:
    record: {type: string}
    title: {type: string, description: The record's.}
    id: {type: string}
    'n': {type: integer}
    role: {$ref: '#/Role'}
    author: {type: string}
    time: {$ref: '#/Time'}
    text: {type: string}
    score: {type: number, description: Orders the results of one search.}
Context:
  type: object
  required: [tokens, messages]
  properties:
    tokens: {type: integer}
    messages: {type: array, items: {$ref: '#/ContextMessage'}}
    tools: {type: array, items: {$ref: '#/ToolDefinition'}, description: If the read asked for them.}
ToolDefinition:
  type: object
  required: [name, description, parameters]
  properties:
    name: {type: string}
    description: {type: string}
    parameters: {description: The JSON Schema of the arguments.}
Kind:
  description: What a message of a context is, unless it is as it was sent.
  type: string
  enum: [system, summary, stub, shortened, placeholder, orphan, found, memory]
ContextMessage:
  allOf: [{$ref: '#/Message'}]
  type: object
  required: [tokens]
  properties:
    'n': {type: integer}
    kind: {$ref: '#/Kind'}
    archive_id: {type: string}
    record: {type: string, description: The one that a memory is from. The id is then one of that record's.}
    tokens: {type: integer}
ProviderContext:
  description: 'Beside tokens, the fields of the provider''s request: messages (openai); input (responses); system and messages (anthropic); systemInstruction and contents (gemini).'
  type: object
  required: [tokens]
  anyOf: [{required: [messages]}, {required: [input]}, {required: [contents]}]
  properties:
    tokens: {type: integer}
    messages: {type: array, items: {type: object}}
    input: {type: array, items: {type: object}}
    system: {type: [string, array]}
    contents: {type: array, items: {type: object}}
    systemInstruction: {type: object}
    tools: {type: array, items: {type: object}, description: If the read asked for them.}
Worker:
  type: object
  required: [role, version]
  properties:
    role: {type: string}
    version: {type: string}
    backlog: {type: object, additionalProperties: {type: integer}}
    format: {type: integer, description: That of the stored data which it writes. Format 1 leaves it out.}
    agents: {type: array, items: {type: string}, description: Those of an agent-worker that have a model.}
    error: {type: string, description: Why it cannot do its work.}
    warnings: {type: array, items: {type: string}, description: Settings that put data at risk.}
Status:
  type: object
  required: [commands, backlog, workers, missing]
  properties:
    commands: {type: integer, description: Those that wait for ingest.}
    backlog: {type: [object, 'null'], additionalProperties: {type: integer}, description: 'The records that wait for topic, archive, agent and outbox.'}
    workers: {type: array, items: {$ref: '#/Worker'}}
    missing: {type: array, items: {type: string}, description: The workers' roles that did not answer.}
    tenant: {$ref: '#/Tenant'}

# Tenants and erasures

Admin:
  description: The body of an operator's request on NATS.
  type: object
  additionalProperties: false
  properties:
    tenant: {type: string}
    user: {type: string}
    key: {type: string, description: A key's id.}
    limits: {$ref: '#/Limits'}
    wait: {type: number, maximum: 25, description: Seconds to wait for an erasure to end; 10 by default.}
Tenants:
  type: object
  required: [tenants]
  properties:
    tenants: {type: array, items: {$ref: '#/Tenant'}, description: 'In the order of their names, without their usage.'}
Tenant:
  type: object
  required: [tenant, keys, limits]
  properties:
    tenant: {type: string}
    keys: {type: array, items: {$ref: '#/Key'}}
    limits: {$ref: '#/Limits'}
    erasing: {type: boolean, description: 'It has been deleted, and its records are not all gone yet.'}
    usage: {$ref: '#/TenantUsage'}
Key:
  type: object
  required: [id, created_at]
  properties:
    id: {type: string}
    key: {type: string, description: 'The secret. It is given once, when the key is made.'}
    created_at: {$ref: '#/Time'}
Limits:
  description: What a tenant may ask of each replica of the gateway. One that is absent or 0 is the gateway's default.
  type: object
  additionalProperties: false
  properties:
    requests_per_second: {type: number, minimum: 0, maximum: 1000000}
    streams: {type: integer, minimum: 0, maximum: 1000000, description: Event streams and proxied requests that may be open at once.}
TenantUsage:
  description: What a tenant has used. Deleting a record takes nothing off.
  type: object
  required: [requests, limited, messages, models, proxy]
  properties:
    requests: {type: integer, description: Those to the gateway.}
    limited: {type: integer, description: Those of them that got 429.}
    messages: {type: integer}
    models: {$ref: '#/Usage'}
    proxy: {$ref: '#/ProxyUsage'}
Erasure:
  type: object
  required: [erased, records]
  properties:
    records: {type: integer, description: 'Those that it has found so far. A call after its end begins another, which counts anew.'}
    erased: {type: boolean, description: 'False while it goes on, which it does by itself.'}
