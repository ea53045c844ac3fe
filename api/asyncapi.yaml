asyncapi: 3.0.0
info:
  title: Echo
  version: '1'
  description: |
    Echo keeps each LLM conversation small, on topic and complete. A record is one conversation.
    The operations are Echo's: an application sends what Echo receives. The prefix `echo` is configurable.
  license: {name: MIT}
defaultContentType: application/json
servers:
  local: {host: '127.0.0.1:4222', protocol: nats, description: What echoctl up starts.}
channels:
  commands:
    address: echo.in.{record}
    description: A record's commands take effect in the order in which JetStream stored them.
    parameters:
      record: {$ref: '#/components/parameters/record'}
    messages:
      command:
        headers:
          type: object
          properties:
            Echo-Request: {$ref: 'schemas.yaml#/Id'}
            traceparent: {type: string}
        payload: {$ref: 'schemas.yaml#/Command'}
        examples:
          - payload: {text: The sky is blue.}
          - summary: The proxy has seen a question and its reply.
            payload:
              type: exchange
              messages:
                - {format: openai, raw: {role: user, content: 'Is the sky blue?'}}
                - {format: openai, raw: {role: assistant, content: It is.}}
              exchange:
                notes: [{link: 5d41402abc4b2a76}, {link: b9719d911017c592}]
                usage: {requests: 1, recalls: 0, input_tokens: 12, cached_tokens: 0, cache_write_tokens: 0, output_tokens: 3,
                  sent_tokens: 11, history_tokens: 11, cacheable: 0, cache_misses: 0, setup_changes: 0}
  events:
    address: echo.events.{record}.{type}
    description: For plain subscribers, and for consumers of the stream ECHO_EVENTS.
    parameters:
      record: {$ref: '#/components/parameters/record'}
      type: {description: 'The event''s type, which is two tokens.'}
    messages:
      message.accepted:
        summary: A message is stored.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.accepted}, data: {$ref: 'schemas.yaml#/Accepted'}}
      message.included:
        summary: A message is in the window. The latest verdict holds.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.included}, data: {$ref: 'schemas.yaml#/Verdict'}}
      message.excluded:
        summary: A message is off topic. The latest verdict holds.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.excluded}, data: {$ref: 'schemas.yaml#/Verdict'}}
      message.archived:
        summary: The window shows a stub in place of a message. It comes again if a later compaction shortens the stub.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.archived}, data: {$ref: 'schemas.yaml#/Archived'}}
      message.evicted:
        summary: A message has left the window.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.evicted}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.pinned:
        summary: A message stays in every context.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.pinned}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.unpinned:
        summary: A message is no longer pinned.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.unpinned}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.restored:
        summary: A message is back whole, until it is unpinned.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.restored}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.retried:
        summary: The agent is asked to answer a message again.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.retried}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.removed:
        summary: A message's text is erased.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.removed}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.redacted:
        summary: A step of a run has lost what it quoted from a removed message.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.redacted}, data: {$ref: 'schemas.yaml#/Ref'}}
      message.duplicate:
        summary: A command of any type came again under its id, and changed nothing.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: message.duplicate}, data: {$ref: 'schemas.yaml#/Ref'}}
      topic.set:
        summary: The record has a topic.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: topic.set}, data: {$ref: 'schemas.yaml#/Topic'}}
      topic.changed:
        summary: The talk has moved to another subject.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: topic.changed}, data: {$ref: 'schemas.yaml#/Topic'}}
      summary.updated:
        summary: The running summary of evicted messages has changed.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: summary.updated}, data: {$ref: 'schemas.yaml#/Summary'}}
      context.compacted:
        summary: A stepped context has changed otherwise than by growing.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: context.compacted}, data: {$ref: 'schemas.yaml#/Compacted'}}
      record.rewound:
        summary: A message and all later ones have left the conversation. They stay readable.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: record.rewound}, data: {$ref: 'schemas.yaml#/Rewound'}}
      exchange.recorded:
        summary: The proxy has told what a request used, or its exchange has changed nothing.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: exchange.recorded}, data: {$ref: 'schemas.yaml#/Exchanged'}}
      record.settled:
        summary: Messages are judged, archived and evicted as due.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: record.settled}, data: {$ref: 'schemas.yaml#/Settled'}}
      record.configured:
        summary: The options have changed.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: record.configured}, data: {$ref: 'schemas.yaml#/Configured'}}
      record.deleted:
        summary: The record is erased.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: record.deleted}}
      record.reset:
        summary: The store has gone back in time. Read the record, and send again what it lacks.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: record.reset}, data: {$ref: 'schemas.yaml#/Reset'}}
      command.rejected:
        summary: A command had no effect.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: command.rejected}, data: {$ref: 'schemas.yaml#/Rejected'}}
      cancel.accepted:
        summary: A cancel was taken.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: cancel.accepted}}
      run.started:
        summary: The agent has begun a reply.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: run.started}, data: {$ref: 'schemas.yaml#/Run'}}
      run.finished:
        summary: A run has ended.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: run.finished}, data: {$ref: 'schemas.yaml#/RunResult'}}
      run.failed:
        summary: A run could not finish.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: run.failed}, data: {$ref: 'schemas.yaml#/RunFailure'}}
      tool.started:
        summary: The agent calls a tool.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: tool.started}, data: {$ref: 'schemas.yaml#/Tool'}}
      tool.finished:
        summary: A tool call has ended.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: tool.finished}, data: {$ref: 'schemas.yaml#/ToolResult'}}
      elicitation.requested:
        summary: The agent asks the user a question.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: elicitation.requested}, data: {$ref: 'schemas.yaml#/Elicitation'}}
      elicitation.closed:
        summary: A question has ended.
        payload:
          allOf:
            - $ref: 'schemas.yaml#/Event'
            - properties: {type: {const: elicitation.closed}, data: {$ref: 'schemas.yaml#/Closed'}}
  stream:
    address: echo.stream.{record}
    description: The text of a reply as it is written. It is not stored; run.finished has the whole.
    parameters:
      record: {$ref: '#/components/parameters/record'}
    messages:
      delta:
        payload: {$ref: 'schemas.yaml#/Delta'}
  reads:
    address: echo.read.{record}.{verb}
    description: Requests, answered by ingest and by the gateway.
    parameters:
      record: {$ref: '#/components/parameters/record'}
      verb:
        enum: [records, record, messages, outline, context, archive, search, lookup, user_search]
        description: |
          - records: List the records. The subject's record is ignored. Takes q, user, tenant, order, cursor, limit.
          - record: Describe a record.
          - messages: Read the original messages. Takes after, limit.
          - outline: Get the topics, the compactions and the messages' tokens. Takes after, limit.
          - context: Get what to send to a model. Takes format, alternate, tools, max_tokens, q, through.
          - archive: Get the original behind a stub. Takes archive_id.
          - search: Search all of a record's messages. Takes q, k.
          - lookup: Answer a model's call of echo_recall or echo_search. Takes call.
          - user_search: Search all of a user's records. The subject's record is ignored. Takes user, tenant, q, k.
    messages:
      query:
        summary: The body may be empty.
        headers:
          type: object
          properties:
            Echo-Parts:
              type: string
              description: With any value, an answer over max_payload comes in parts. While a part has a reply subject, request the next there.
        payload: {$ref: 'schemas.yaml#/Query'}
  answers:
    address: null
    description: The reply subject of a read. Each message but the failure is named after its verb.
    messages:
      records:
        payload: {$ref: 'schemas.yaml#/Records'}
      record:
        payload: {$ref: 'schemas.yaml#/Record'}
      messages:
        payload: {$ref: 'schemas.yaml#/Messages'}
      context:
        payload:
          anyOf: [{$ref: 'schemas.yaml#/Context'}, {$ref: 'schemas.yaml#/ProviderContext'}]
      archive:
        payload: {$ref: 'schemas.yaml#/Stored'}
      search:
        payload: {$ref: 'schemas.yaml#/Messages'}
      outline:
        payload: {$ref: 'schemas.yaml#/Outline'}
      lookup:
        payload: {$ref: 'schemas.yaml#/Message'}
      user_search:
        payload: {$ref: 'schemas.yaml#/Finds'}
      failure:
        headers:
          type: object
          required: [Echo-Code]
          properties:
            Echo-Code: {$ref: 'schemas.yaml#/Code'}
        payload: {$ref: 'schemas.yaml#/Error'}
  admin:
    address: echo.admin.{verb}
    description: An operator's requests, answered by ingest and by the gateway. Let no application publish here.
    parameters:
      verb:
        enum: [tenants, tenant, set_limits, create_key, revoke_key, erase_tenant, erase_user]
        description: |
          - tenants: List the tenants.
          - tenant: Describe one, with its usage. Takes tenant.
          - set_limits: Replace its limits. Takes tenant, limits.
          - create_key: Make a key, and the tenant if need be. Takes tenant.
          - revoke_key: End a key. Takes tenant, key.
          - erase_tenant: Revoke its keys and erase its records. Takes tenant, wait.
          - erase_user: Erase a user's records. Takes user, tenant, wait.
    messages:
      request:
        payload: {$ref: 'schemas.yaml#/Admin'}
  adminAnswers:
    address: null
    description: The reply subject of an operator's request. Each message but the failure is named after its verb.
    messages:
      tenants:
        payload: {$ref: 'schemas.yaml#/Tenants'}
      tenant:
        payload: {$ref: 'schemas.yaml#/Tenant'}
      set_limits:
        payload: {$ref: 'schemas.yaml#/Tenant'}
      create_key:
        payload: {$ref: 'schemas.yaml#/Key'}
      revoke_key:
        payload: {$ref: 'schemas.yaml#/Key'}
      erase_tenant:
        payload: {$ref: 'schemas.yaml#/Erasure'}
      erase_user:
        payload: {$ref: 'schemas.yaml#/Erasure'}
      failure: {$ref: '#/channels/answers/messages/failure'}
  status:
    address: echo.status
    description: A request that every running role answers.
    messages:
      request: {summary: The body is ignored.}
  workers:
    address: null
    description: The reply subject of a request for the status.
    messages:
      worker:
        payload: {$ref: 'schemas.yaml#/Worker'}
operations:
  takeCommand:
    action: receive
    channel: {$ref: '#/channels/commands'}
  publishEvent:
    action: send
    channel: {$ref: '#/channels/events'}
  streamReply:
    action: send
    channel: {$ref: '#/channels/stream'}
  answerRead:
    action: receive
    channel: {$ref: '#/channels/reads'}
    reply:
      channel: {$ref: '#/channels/answers'}
  answerAdmin:
    action: receive
    channel: {$ref: '#/channels/admin'}
    reply:
      channel: {$ref: '#/channels/adminAnswers'}
  answerStatus:
    action: receive
    channel: {$ref: '#/channels/status'}
    reply:
      channel: {$ref: '#/channels/workers'}
components:
  parameters:
    record: {description: '1 to 128 of A-Z, a-z, 0-9, _ and -. A tenant''s record has the tenant before it, as acme:demo.'}
