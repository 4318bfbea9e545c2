paths:
  /v1/systemone:
    post: &decide
      operationId: decide
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
  /:
    post:
      operationId: decideAtRoot
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
  /v3/compat/v1/systemone:
    post:
      operationId: decideCompat
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
  /v1/decisions:
    post:
      operationId: decideOpenAI
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
  /v1/models:
    get:
      operationId: listModels
      summary: Relay a call to the model
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Relayed'}
  /p/{key}/v1/systemone:
    parameters: [{$ref: '#/components/parameters/key'}]
    post:
      operationId: decideByPath
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
      security: []
  /p/{key}/:
    parameters: [{$ref: '#/components/parameters/key'}]
    post:
      operationId: decideAtRootByPath
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
      security: []
    description: The last slash may be left out.
  /p/{key}/v3/compat/v1/systemone:
    parameters: [{$ref: '#/components/parameters/key'}]
    post:
      operationId: decideCompatByPath
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
      security: []
  /p/{key}/v1/decisions:
    parameters: [{$ref: '#/components/parameters/key'}]
    post:
      operationId: decideOpenAIByPath
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {$ref: '#/components/parameters/external_ref_header'}
        - {$ref: '#/components/parameters/session_header'}
        - {$ref: '#/components/parameters/traceparent_header'}
        - {$ref: '#/components/parameters/tags_header'}
        - {$ref: '#/components/parameters/deadline_header'}
        - {$ref: '#/components/parameters/verdicts_header'}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}
          multipart/form-data: {schema: {type: object, properties: {request: {$ref: '#/components/schemas/ModelRequest'}}}}
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Gated'}
      security: []
  /p/{key}/v1/models:
    parameters: [{$ref: '#/components/parameters/key'}]
    get:
      operationId: listModelsByPath
      summary: Relay a call to the model
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Relayed'}
      security: []
  /p/{key}/health:
    parameters: [{$ref: '#/components/parameters/key'}]
    get:
      operationId: getModelHealth
      summary: Relay a call to the model
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Relayed'}
      security: []
  /p/{key}/metrics:
    parameters: [{$ref: '#/components/parameters/key'}]
    get:
      operationId: getModelMetrics
      summary: Relay a call to the model
      responses:
        '401': {$ref: '#/components/responses/ProxyFailure'}
        '403': {$ref: '#/components/responses/ProxyFailure'}
        '413': {$ref: '#/components/responses/ProxyFailure'}
        '502': {$ref: '#/components/responses/ProxyFailure'}
        '503': {$ref: '#/components/responses/ProxyFailure'}
        '504': {$ref: '#/components/responses/ProxyFailure'}
        default: {$ref: '#/components/responses/Relayed'}
        '200': {$ref: '#/components/responses/Relayed'}
      security: []
  # Other hosts' paths. An operator may add more.
  /v2/systemone:
    post: {<<: *decide, operationId: decideSarvam}
  /p/{key}/v2/systemone:
    parameters: [{$ref: '#/components/parameters/key'}]
    post: {<<: *decide, operationId: decideSarvamByPath, security: []}
  /typesafe/v1/systemone:
    post: {<<: *decide, operationId: decideTypeSafePassthrough}
  /p/{key}/typesafe/v1/systemone:
    parameters: [{$ref: '#/components/parameters/key'}]
    post: {<<: *decide, operationId: decideTypeSafePassthroughByPath, security: []}
  /decisions:
    post: {<<: *decide, operationId: decideLiteLLM}
  /p/{key}/decisions:
    parameters: [{$ref: '#/components/parameters/key'}]
    post: {<<: *decide, operationId: decideLiteLLMByPath, security: []}
  /api/alpha/decisions:
    post: {<<: *decide, operationId: decideOpenRouter}
  /p/{key}/api/alpha/decisions:
    parameters: [{$ref: '#/components/parameters/key'}]
    post: {<<: *decide, operationId: decideOpenRouterByPath, security: []}
  /v1/evaluate:
    post: {<<: *decide, operationId: decideVercel}
  /p/{key}/v1/evaluate:
    parameters: [{$ref: '#/components/parameters/key'}]
    post: {<<: *decide, operationId: decideVercelByPath, security: []}
  /v4/ai/evaluation-model:
    post: {<<: *decide, operationId: decideVercelSDK}
  /p/{key}/v4/ai/evaluation-model:
    parameters: [{$ref: '#/components/parameters/key'}]
    post: {<<: *decide, operationId: decideVercelSDKByPath, security: []}
  /client/v4/accounts/{account}/ai/run:
    parameters: [{$ref: '#/components/parameters/account'}]
    post: {<<: *decide, operationId: decideCloudflare}
  /p/{key}/client/v4/accounts/{account}/ai/run:
    parameters: [{$ref: '#/components/parameters/key'}, {$ref: '#/components/parameters/account'}]
    post: {<<: *decide, operationId: decideCloudflareByPath, security: []}
  /client/v4/accounts/{account}/ai/run/@cf/cloudflare/{model}:
    parameters: [{$ref: '#/components/parameters/account'}, {$ref: '#/components/parameters/cloudflareModel'}]
    post: {<<: *decide, operationId: decideCloudflareModel}
  /p/{key}/client/v4/accounts/{account}/ai/run/@cf/cloudflare/{model}:
    parameters: [{$ref: '#/components/parameters/key'}, {$ref: '#/components/parameters/account'}, {$ref: '#/components/parameters/cloudflareModel'}]
    post: {<<: *decide, operationId: decideCloudflareModelByPath, security: []}

components:
  parameters:
    account: {name: account, in: path, required: true, schema: {$ref: '#/components/schemas/text'}}
    cloudflareModel: {name: model, in: path, required: true, schema: {$ref: '#/components/schemas/text'}}
    key:
      name: key
      in: path
      required: true
      schema: {$ref: '#/components/schemas/text'}
      description: A proxy key. No other scope may stand in a URL, since URLs get logged.
    external_ref_header:
      name: X-Trimset-External-Ref
      in: header
      schema: {$ref: '#/components/schemas/external_ref'}
      description: The application's id for the case.
    session_header:
      name: X-Trimset-Session
      in: header
      schema: {$ref: '#/components/schemas/session'}
      description: The run or conversation that the call belongs to.
    traceparent_header:
      name: traceparent
      in: header
      schema: {$ref: '#/components/schemas/text'}
      description: W3C Trace Context. It is relayed, and its ids are recorded if it is valid.
    tags_header:
      name: X-Trimset-Tags
      in: header
      schema: {$ref: '#/components/schemas/text'}
      description: Up to 20 percent-encoded key=value pairs, separated by commas.
    deadline_header:
      name: X-Trimset-Deadline-Ms
      in: header
      schema: {type: number, minimum: 0.001}
      description: Milliseconds after which the reply is a 504 with the default actions.
    verdicts_header:
      name: X-Trimset-Verdicts
      in: header
      schema: {const: body}
      description: Also add the verdicts to the reply's JSON.
  responses:
    Relayed: {description: 'The status, headers and body that the model gave. A 429 or 5xx to a decision also has the verdict headers, with the default actions.', content: {'*/*': {}}}
    Gated:
      description: The model's reply. The first three headers have an entry for each question, in the request's order. A call that could not be read has none of them,
        and the caller takes its default action.
      headers:
        X-Trimset-Decision-Id:
          description: UUIDv7s. An entry is empty for an answer that could not be used.
          schema: {type: string, pattern: '^([0-9a-f-]{36})?(,([0-9a-f-]{36})?)*$'}
        X-Trimset-Action:
          description: An option is percent-encoded.
          schema: {type: string, pattern: '^((ACCEPT|BLOCK|ESCALATE|SELECT:[^,]*)(,|$))+$'}
        X-Trimset-Source:
          schema: {type: string, pattern: '^(((policy|audit);v=[0-9]+|default;reason=[a-z_]+)(;suspended)?(,|$))+$'}
        X-Trimset-Model:
          description: The model behind each answer, percent-encoded. It is sent when a question of the call has a cascade.
          schema: {type: string}
        X-Trimset-Request-Id:
          description: Stands in for the others when they would pass 8 KiB together.
          schema: {$ref: '#/components/schemas/uuid'}
      content: {application/json: {schema: {$ref: '#/components/schemas/ModelReply'}}, '*/*': {}}
    ProxyFailure:
      description: trimset's own error, in the shape that the upstream's clients read, or the model's error of the same status. 401 is a missing or unknown key, 403
        a wrong scope or no upstream, 413 a request over the project's limit, 502 a failed model or a reply over 32 MiB, 503 a key that cannot be checked, and 504
        a timeout or the deadline. The last three have the verdict headers, with the default actions, if the request could be read.
      content:
        application/json:
          schema:
            anyOf:
              - {$ref: '#/components/schemas/SystemOneError'}
              - {$ref: '#/components/schemas/OpenAIError'}
              - {$ref: '#/components/schemas/ModelError'}
        '*/*': {}
  schemas:
    ModelRequest:
      description: A System One request has state and an object of questions. An OpenAI or SGLang one has input and an array.
      type: object
      properties:
        model: {$ref: '#/components/schemas/text'}
        state: {}
        input: {}
        questions: {type: [object, array]}
    ModelReply:
      description: The vendor's JSON. It has the member trimset, keyed like the answers, only when X-Trimset-Verdicts asks for it.
      properties: {trimset: {$ref: '#/components/schemas/Verdicts'}}
    Verdicts:
      type: [object, array]
      additionalProperties: {$ref: '#/components/schemas/Verdict'}
      items: {$ref: '#/components/schemas/Verdict'}
    Verdict:
      type: object
      additionalProperties: false
      required: [decision_id, action, label, source, reason, policy_version, guarantee_status, scalar]
      properties:
        decision_id: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}]}
        action: {$ref: '#/components/schemas/action'}
        label: {anyOf: [{$ref: '#/components/schemas/option'}, {type: 'null'}]}
        source: {$ref: '#/components/schemas/action_source'}
        reason: {anyOf: [{$ref: '#/components/schemas/reason'}, {type: 'null'}]}
        policy_version: {anyOf: [{$ref: '#/components/schemas/version'}, {type: 'null'}]}
        guarantee_status: {anyOf: [{$ref: '#/components/schemas/guarantee_status'}, {type: 'null'}]}
        scalar: {anyOf: [{$ref: '#/components/schemas/amount'}, {type: 'null'}]}
        model: {description: 'The model behind the answer, when a question of the call has a cascade.', type: string}
    OwnMessage: {type: string, pattern: '^trimset: '}
    SystemOneError:
      type: object
      additionalProperties: false
      required: [error, detail]
      properties: {error: {$ref: '#/components/schemas/OwnMessage'}, detail: {$ref: '#/components/schemas/OwnMessage'}, trimset: {$ref: '#/components/schemas/Verdicts'}}
    OpenAIError:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        trimset: {$ref: '#/components/schemas/Verdicts'}
        error:
          type: object
          additionalProperties: false
          required: [message, type, code]
          properties:
            message: {$ref: '#/components/schemas/OwnMessage'}
            type: {const: trimset_error}
            code:
              enum: [unauthorized, forbidden, not_relayed, too_large, caller_gone, overloaded, upstream_failed, reply_too_large, unavailable, upstream_timeout, deadline]
    ModelError:
      description: Anything that does not carry a message of trimset's.
      not:
        type: object
        required: [error]
        properties:
          error:
            anyOf:
              - {$ref: '#/components/schemas/OwnMessage'}
              - type: object
                required: [message]
                properties: {message: {$ref: '#/components/schemas/OwnMessage'}}
