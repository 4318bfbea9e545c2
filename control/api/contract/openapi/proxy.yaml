paths:
  /v1/systemone:
    post: &decide
      operationId: decide
      summary: Relay a call to the model, gate its answers and record them
      description: The project's upstream sets the format, and the path never does. Proxy, ingest and admin keys work.
      parameters:
        - {name: X-Trimset-External-Ref, in: header, schema: $external_ref, description: The application's id for the case.}
        - {name: X-Trimset-Tags, in: header, schema: $text, description: 'Up to 20 percent-encoded key=value pairs, separated by commas.'}
        - {name: X-Trimset-Verdicts, in: header, schema: {const: body}, description: Also add the verdicts to the reply's JSON.}
      requestBody:
        description: Relayed unchanged, even when it cannot be read. It may be in gzip, deflate, br or zstd.
        content:
          application/json: {schema: $ModelRequest}
          multipart/form-data: {schema: {type: object, properties: {request: $ModelRequest}}}
      responses:
        '200': $responses/Gated
        <<: &failures
          '401': $responses/ProxyFailure
          '403': $responses/ProxyFailure
          '413': $responses/ProxyFailure
          '502': $responses/ProxyFailure
          '503': $responses/ProxyFailure
          '504': $responses/ProxyFailure
          default: $responses/Relayed
  /: {post: {<<: *decide, operationId: decideAtRoot}}
  /v3/compat/v1/systemone: {post: {<<: *decide, operationId: decideCompat}}
  /v1/decisions: {post: {<<: *decide, operationId: decideOpenAI}}
  /v1/models:
    get: &relay
      operationId: listModels
      summary: Relay a call to the model
      responses: {'200': $responses/Relayed, <<: *failures}

  /p/{key}/v1/systemone: {parameters: [$parameters/key], post: {<<: *decide, operationId: decideByPath, security: []}}
  /p/{key}/: {parameters: [$parameters/key], post: {<<: *decide, operationId: decideAtRootByPath, security: []}, description: The last slash may be left out.}
  /p/{key}/v3/compat/v1/systemone: {parameters: [$parameters/key], post: {<<: *decide, operationId: decideCompatByPath, security: []}}
  /p/{key}/v1/decisions: {parameters: [$parameters/key], post: {<<: *decide, operationId: decideOpenAIByPath, security: []}}
  /p/{key}/v1/models: {parameters: [$parameters/key], get: {<<: *relay, operationId: listModelsByPath, security: []}}
  /p/{key}/health: {parameters: [$parameters/key], get: {<<: *relay, operationId: getModelHealth, security: []}}
  /p/{key}/metrics: {parameters: [$parameters/key], get: {<<: *relay, operationId: getModelMetrics, security: []}}

components:
  parameters:
    key: {name: key, in: path, required: true, schema: $text, description: 'A proxy key. No other scope may stand in a URL, since URLs get logged.'}

  responses:
    Relayed: {description: 'The status, headers and body that the model gave.', content: {'*/*': {}}}
    Gated:
      description: >-
        The model's reply. The first three headers have an entry for each question, in the request's order.
        A call that could not be read has none of them, and the caller takes its default action.
      headers:
        X-Trimset-Decision-Id:
          description: UUIDv7s. An entry is empty for an answer that could not be used.
          schema: {type: string, pattern: '^([0-9a-f-]{36})?(,([0-9a-f-]{36})?)*$'}
        X-Trimset-Action:
          description: An option is percent-encoded.
          schema: {type: string, pattern: '^((ACCEPT|BLOCK|ESCALATE|SELECT:[^,]*)(,|$))+$'}
        X-Trimset-Source:
          schema: {type: string, pattern: '^(((policy|audit);v=[0-9]+|default;reason=[a-z_]+)(;suspended)?(,|$))+$'}
        X-Trimset-Request-Id:
          description: Stands in for the other three when they would pass 8 KiB together.
          schema: $uuid
      content: {application/json: {schema: $ModelReply}, '*/*': {}}
    ProxyFailure:
      description: >-
        trimset's own error, in the shape that the upstream's clients read, or the model's error of the same status.
        401 is a missing or unknown key, 403 a wrong scope or no upstream, 413 a request over the project's limit,
        502 a failed model or a reply over 32 MiB, 503 a key that cannot be checked, and 504 a timeout.
      content: {application/json: {schema: {anyOf: [$SystemOneError, $OpenAIError, $ModelError]}}, '*/*': {}}

  schemas:
    ModelRequest:
      description: A System One request has state and an object of questions. An OpenAI one has input and an array.
      type: object
      properties: {model: $text, state: {}, input: {}, questions: {type: [object, array]}}
    ModelReply:
      description: The vendor's JSON. It has the member trimset, keyed like the answers, only when X-Trimset-Verdicts asks for it.
      properties:
        trimset: {type: [object, array], additionalProperties: $Verdict, items: $Verdict}
    Verdict:
      members:
        decision_id: $uuid|null
        action: $action
        label: $option|null
        source: $action_source
        reason: $reason|null
        policy_version: $version|null
        guarantee_status: $guarantee_status|null
        scalar: $amount|null
    OwnMessage: {type: string, pattern: '^trimset: '}
    SystemOneError: {members: {error: $OwnMessage, detail: $OwnMessage}}
    OpenAIError:
      members:
        error:
          members:
            message: $OwnMessage
            type: {const: trimset_error}
            code: {enum: [unauthorized, forbidden, not_relayed, too_large, caller_gone, overloaded, upstream_failed, reply_too_large, unavailable, upstream_timeout]}
    ModelError:
      description: Anything that does not carry a message of trimset's.
      not:
        type: object
        required: [error]
        properties: {error: {anyOf: [$OwnMessage, {type: object, required: [message], properties: {message: $OwnMessage}}]}}
