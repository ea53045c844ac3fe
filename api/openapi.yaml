openapi: 3.1.0
info:
  title: Echo gateway
  version: '1'
  description: |
    Echo keeps each LLM conversation small, on topic and complete. A record is one conversation.

    Outside the proxy, a parameter that a route does not have is refused, an empty one counts as absent, and
    every failure is `{"code","error"}`.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:8080
security: [{gatewayToken: []}, {tenantKey: []}, {}]
paths:
  /v1/records:
    get:
      operationId: listRecords
      summary: List the records
      parameters:
        - {name: q, in: query, schema: {type: string}, description: 'Matches any part of the id, the title or the topic, in any letter case.'}
        - {name: user, in: query, schema: {type: string}, description: Keeps to this user's records.}
        - {name: tenant, in: query, schema: {$ref: 'schemas.yaml#/TenantName'}, description: 'Keeps to this tenant''s records, and says whose the user is. Without it the operator sees all records, and its own users.'}
        - {name: order, in: query, schema: {type: string, enum: [id, recent], default: id}, description: recent has the last updated first.}
        - {name: cursor, in: query, schema: {type: string}, description: The "next" of the previous page.}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: A page. Summaries and system prompts are left out.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Records'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}:
    get:
      operationId: getRecord
      summary: Describe a record
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
      responses:
        '200':
          description: Its topic, options, run, open questions and totals.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Record'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/messages:
    get:
      operationId: listMessages
      summary: Read the original messages
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: after, in: query, schema: {type: integer, minimum: 0}, description: Start after this position.}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: A page. It may have fewer messages than the limit, so go on while it has "next".
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Messages'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/outline:
    get:
      operationId: getOutline
      summary: Get a record's topics and compactions, and its messages' tokens
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: after, in: query, schema: {type: integer, minimum: 0}, description: Give the tokens of the messages after this position.}
        - $ref: '#/components/parameters/limit'
      responses:
        '200':
          description: Every page has all the topics and compactions.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Outline'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/context:
    get:
      operationId: getContext
      summary: Get what to send to a model
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: format, in: query, schema: {type: string, enum: [echo, openai, responses, anthropic, gemini], default: echo}}
        - $ref: '#/components/parameters/alternate'
        - $ref: '#/components/parameters/tools'
        - $ref: '#/components/parameters/max_tokens'
        - $ref: '#/components/parameters/contextQuery'
        - {name: through, in: query, schema: {$ref: 'schemas.yaml#/Id'}, description: First waits up to 10 s for the message of this id.}
      responses:
        '200':
          description: A Context in the format echo, else the provider's request fields.
          content:
            application/json:
              schema:
                anyOf: [{$ref: 'schemas.yaml#/Context'}, {$ref: 'schemas.yaml#/ProviderContext'}]
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/archive/{archive_id}:
    get:
      operationId: recall
      summary: Get the original behind a stub
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: archive_id, in: path, required: true, schema: {type: string}, description: 'The 32 hex digits in a stub, or a message''s id.'}
      responses:
        '200':
          description: The message, whole.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Stored'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/search:
    get:
      operationId: search
      summary: Search all of a record's messages
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: k, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
      responses:
        '200':
          description: The best first.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Messages'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/lookup:
    post:
      operationId: lookup
      summary: Answer a model's call of echo_recall or echo_search
      description: It reads this record and, with memory, its user's others. It changes nothing.
      parameters:
        - $ref: '#/components/parameters/record'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: 'schemas.yaml#/ModelCall'}
            example: {id: c1, name: echo_search, arguments: {query: sky}}
      responses:
        '200':
          description: The tool's result, ready to send as a command. If the model's call was wrong, it says so and has is_error.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Message'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/events:
    get:
      operationId: followEvents
      summary: Follow a record's events, and the text of its replies
      description: The record need not exist yet. The stream may end at any time; reconnect with the last id.
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: after, in: query, schema: {type: integer, minimum: 0, default: 0}, description: Start after this seq.}
        - {name: Last-Event-ID, in: header, schema: {type: integer, minimum: 0}, description: Takes the place of "after".}
        - {name: access_token, in: query, schema: {type: string}, description: 'A record token, for EventSource. The gateway token is not taken here.'}
      responses:
        '200':
          description: |
            Server-sent events. An Event has its seq as `id` and its type as `event`.
            A Delta has no `id`, and the `event` `delta`. The schema is that of one `data` line.
          content:
            text/event-stream:
              schema:
                oneOf: [{$ref: 'schemas.yaml#/Event'}, {$ref: 'schemas.yaml#/Delta'}]
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/commands:
    post:
      operationId: sendCommand
      summary: Send a command
      description: Give it an id, and sending it again is harmless.
      security: [{gatewayToken: []}, {tenantKey: []}, {recordToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/record'
        - {name: wait, in: query, schema: {type: boolean, default: false}, description: Answer once the command has settled. That does not include the agent's reply.}
        - {name: timeout, in: query, schema: {type: string, default: 10s}, description: 'How long to wait: seconds, or a duration up to 5m. The wait is at least 0.5 s.'}
        - {name: context, in: query, schema: {type: string, enum: [echo, openai, responses, anthropic, gemini]}, description: 'Answer with the context that has the command, in this format. The four parameters that follow need it.'}
        - $ref: '#/components/parameters/alternate'
        - $ref: '#/components/parameters/tools'
        - $ref: '#/components/parameters/max_tokens'
        - $ref: '#/components/parameters/contextQuery'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: 'schemas.yaml#/Command'}
            example: {text: The sky is blue.}
      responses:
        '200':
          description: The command has settled, and the events are the record's, from the command's first. With the parameter context, what getContext gives.
          content:
            application/json:
              schema:
                anyOf: [{$ref: '#/components/schemas/Receipt'}, {$ref: 'schemas.yaml#/Context'}, {$ref: 'schemas.yaml#/ProviderContext'}]
        '202':
          description: The command is stored, and has yet to settle.
          content: {application/json: {schema: {$ref: '#/components/schemas/Receipt'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/records/{record}/tokens:
    post:
      operationId: issueToken
      summary: Issue a record token for a browser
      parameters:
        - $ref: '#/components/parameters/record'
      requestBody:
        description: At most 4 KiB.
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                ttl: {type: [string, number], default: 1h, description: 'Seconds, or a duration up to 24h.'}
                tool_context: {type: object, description: 'Goes, sealed in the token, to the tools of the runs that its holder asks for.'}
      responses:
        '200':
          description: The token.
          content:
            application/json:
              schema:
                type: object
                required: [token, record, expires_at]
                properties:
                  token: {type: string}
                  record: {type: string}
                  expires_at: {$ref: 'schemas.yaml#/Time'}
        default: {$ref: '#/components/responses/Failure'}
  /v1/users/{user}/search:
    get:
      operationId: searchUser
      summary: Search all of a user's records
      parameters:
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/usersTenant'
        - {name: q, in: query, required: true, schema: {type: string}}
        - {name: k, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
      responses:
        '200':
          description: The best first.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Finds'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/users/{user}/export:
    get:
      operationId: exportUser
      summary: Get all of a user's records
      parameters:
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/usersTenant'
      responses:
        '200':
          description: |
            A transcript that `echoctl import` reads: one message to a line, with `record`, `user` and `title`.
            It is empty for an unknown user. After a failure on the way, the connection breaks.
          content: {application/x-ndjson: {schema: {type: string}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/users/{user}:
    delete:
      operationId: eraseUser
      summary: Erase all of a user's records
      parameters:
        - $ref: '#/components/parameters/user'
        - $ref: '#/components/parameters/usersTenant'
        - $ref: '#/components/parameters/erasureTimeout'
      responses:
        '200':
          description: All is erased.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Erasure'}}}
        '202':
          description: The erasure goes on by itself. Call again to see it end.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Erasure'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/tenants:
    get:
      operationId: listTenants
      summary: List the tenants
      security: [{gatewayToken: []}, {}]
      responses:
        '200':
          description: All of them.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Tenants'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/tenants/{tenant}:
    get:
      operationId: getTenant
      summary: Describe a tenant
      security: [{gatewayToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/tenant'
      responses:
        '200':
          description: Its keys' ids, its limits and its usage.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Tenant'}}}
        default: {$ref: '#/components/responses/Failure'}
    delete:
      operationId: eraseTenant
      summary: Revoke a tenant's keys, and erase its records
      description: It takes about five seconds, until no replica takes the keys any more, and then as long as the records do.
      security: [{gatewayToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/tenant'
        - $ref: '#/components/parameters/erasureTimeout'
      responses:
        '200':
          description: All is erased.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Erasure'}}}
        '202':
          description: The erasure goes on by itself. Call again to see it end.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Erasure'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/tenants/{tenant}/limits:
    put:
      operationId: setLimits
      summary: Replace a tenant's limits
      security: [{gatewayToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/tenant'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: 'schemas.yaml#/Limits'}
            example: {requests_per_second: 500, streams: 100}
      responses:
        '200':
          description: The tenant.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Tenant'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/tenants/{tenant}/keys:
    post:
      operationId: createKey
      summary: Make a key, and the tenant if need be
      security: [{gatewayToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/tenant'
      responses:
        '200':
          description: The key, with its secret. Echo keeps only a hash of that.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Key'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/tenants/{tenant}/keys/{id}:
    delete:
      operationId: revokeKey
      summary: End a key on every replica, within five seconds
      security: [{gatewayToken: []}, {}]
      parameters:
        - $ref: '#/components/parameters/tenant'
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        '200':
          description: The key. Its streams and record tokens end with it.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Key'}}}
        default: {$ref: '#/components/responses/Failure'}
  /v1/status:
    get:
      operationId: getStatus
      summary: See what waits for each stage, and which roles have no worker
      description: A tenant sees its own waiting commands, limits and usage, no backlog, and each role once.
      responses:
        '200':
          description: It takes 1.5 s if a role is missing.
          content: {application/json: {schema: {$ref: 'schemas.yaml#/Status'}}}
        default: {$ref: '#/components/responses/Failure'}
  /mcp:
    post:
      operationId: mcp
      summary: The Model Context Protocol, over Streamable HTTP, without sessions
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
            example: {jsonrpc: '2.0', id: 1, method: tools/list}
      responses:
        '200':
          description: A JSON-RPC response.
          content: {application/json: {schema: {type: object, required: [jsonrpc]}}}
        '202':
          description: A notification was taken.
        '400':
          description: A JSON-RPC error, if the fault is in the protocol.
          content:
            application/json:
              schema:
                oneOf: [{type: object, required: [jsonrpc, error]}, {$ref: 'schemas.yaml#/Error'}]
        default: {$ref: '#/components/responses/Failure'}
  /proxy/{upstream}/{path}:
    post:
      operationId: proxy
      summary: Call a provider through the proxy
      description: |
        The request goes to the upstream's URL with this path and query. A POST to a path that ends in `/chat/completions`,
        `/responses`, `/messages`, `:generateContent` or `:streamGenerateContent` is a conversation, which Echo records and
        compacts. Any other method or path passes as it is. `Authorization` and all other headers are the provider's, but for
        those that start with `Echo-`, which never go upstream. A body may have 64 MiB, also after gzip or zstd is undone.
      security: [{proxyToken: []}, {}]
      parameters:
        - {name: upstream, in: path, required: true, schema: {type: string}, description: 'openai, anthropic, gemini, or a configured name.'}
        - {name: path, in: path, required: true, schema: {type: string}, description: 'The provider''s path, with its slashes, such as v1/messages.'}
        - {name: Echo-Record, in: header, schema: {$ref: 'schemas.yaml#/RecordId'}, description: The conversation's record.}
        - {name: Echo-User, in: header, schema: {type: string, maxLength: 256}, description: 'Its user, in up to 256 bytes.'}
        - {name: Echo-Options, in: header, schema: {type: string}, description: 'The record''s options as JSON, such as {"max_tokens":30000}.'}
      requestBody:
        content: {application/json: {schema: {type: object}}}
      responses:
        '200':
          description: The provider's answer, whole or as a stream.
          headers:
            Echo-Record: {schema: {type: string}, description: The conversation's record.}
            Echo-Tokens: {schema: {type: string}, description: '`<sent>/<received>`: the input tokens after and before Echo.'}
          content:
            application/json: {schema: {}}
            text/event-stream: {schema: {}}
        default:
          description: |
            The provider's own status and body, or an error of Echo's in the shape of that API, whose message starts with `Echo:`.
            400 for a bad path or `Echo-` header; 401 without the token; 403 for another host or origin; 404 for an unknown upstream;
            408 for a body that stalls; 413 for one that is too large; 426 for a WebSocket on `/responses`; 429 over a tenant's
            limits; 502 if the upstream cannot be reached; 503 if the gateway stops first, or cannot check a key that is new to it.
          content: {application/json: {schema: {}}}
components:
  securitySchemes:
    proxyToken:
      type: apiKey
      in: header
      name: Echo-Token
      description: ECHO_TOKEN or a tenant's key, for the proxy, where Authorization is the provider's.
    gatewayToken:
      type: http
      scheme: bearer
      description: ECHO_TOKEN. A gateway that has none serves loopback only, and asks for none.
    tenantKey:
      type: http
      scheme: bearer
      description: From createKey. All that it names and sees is within its tenant.
    recordToken:
      type: http
      scheme: bearer
      description: From issueToken. Good for one record's user messages, answers and cancel, and for reads without system or tool content.
  parameters:
    alternate: {name: alternate, in: query, schema: {type: boolean, default: false}, description: "With a provider's format: one leading system message, and then the user and the model in turn, for chat templates that are strict about roles."}
    tools: {name: tools, in: query, schema: {type: boolean, default: false}, description: 'Adds the definitions of echo_recall and echo_search, inside the budget. lookup answers their calls.'}
    max_tokens: {name: max_tokens, in: query, schema: {type: integer, minimum: 1}, description: Replaces the record's budget for this read.}
    contextQuery: {name: q, in: query, schema: {type: string}, description: 'Adds what search finds, inside the budget; with memory, also in the user''s other records.'}
    record: {name: record, in: path, required: true, schema: {$ref: 'schemas.yaml#/RecordId'}}
    user: {name: user, in: path, required: true, schema: {type: string}, description: 'Any text of up to 256 bytes, percent-encoded.'}
    tenant: {name: tenant, in: path, required: true, schema: {$ref: 'schemas.yaml#/TenantName'}}
    usersTenant: {name: tenant, in: query, schema: {$ref: 'schemas.yaml#/TenantName'}, description: 'The user''s, for the operator. Without it the user is the operator''s own.'}
    erasureTimeout: {name: timeout, in: query, schema: {type: string, default: 10s}, description: 'How long to wait for its end: seconds, or a duration up to 25s.'}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
  responses:
    Failure:
      description: |
        400 `bad_json`, `unknown_field`, `invalid`; 401 `unauthorized`; 403 `forbidden`; 404 `not_found`; 405 `invalid`;
        408 `timeout`; 409 `id_conflict`, `not_idle`; 413 and 429 `limit`; 422 `invalid_answer`, `over_budget`;
        500 `internal`; 503 `unavailable`; 504 `timeout`. A 429 has `Retry-After`.
      content: {application/json: {schema: {$ref: 'schemas.yaml#/Error'}}}
  schemas:
    Receipt:
      type: object
      required: [settled, events]
      properties:
        settled: {type: boolean}
        request: {type: string, description: Comes back as "request" on the command's own events.}
        events: {type: array, items: {$ref: 'schemas.yaml#/Event'}}
