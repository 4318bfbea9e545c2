paths:
  /v1/admin/project:
    get:
      operationId: getProject
      summary: Read the key's project
      x-scope: read
      responses:
        '200':
          description: The project.
          content: {application/json: {schema: {$ref: '#/components/schemas/Project'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    patch:
      operationId: patchProject
      summary: Change the project's settings
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: A JSON merge patch of ProjectSettings. Null returns a setting to its default.
        required: true
      responses:
        '200':
          description: The project.
          content: {application/json: {schema: {$ref: '#/components/schemas/Project'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    Project:
      type: object
      additionalProperties: false
      required: [project_id, name, settings, available]
      properties:
        project_id: {$ref: '#/components/schemas/uuid'}
        name: {$ref: '#/components/schemas/text'}
        settings: {$ref: '#/components/schemas/ProjectSettings'}
        available:
          type: object
          additionalProperties: false
          required: [upstreams, alert_channels]
          properties:
            upstreams:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [name, format, server_key]
                properties:
                  name: {$ref: '#/components/schemas/text'}
                  format: {enum: [systemone, openai-decisions, sglang]}
                  server_key: {$ref: '#/components/schemas/flag'}
            alert_channels:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [name, kind]
                properties: {name: {$ref: '#/components/schemas/text'}, kind: {$ref: '#/components/schemas/text'}}
    ProjectSettings:
      type: object
      additionalProperties: false
      required: [upstream, routes, prices, proxy_max_body_mb, retention_days, unlabeled_retention_days, refit_schedule, privacy]
      properties:
        upstream:
          type: object
          additionalProperties: false
          required: [name, timeout_ms, credentials, fallback]
          properties:
            name:
              description: The upstream that calls go to. If the operator removes it, they are refused.
              $ref: '#/components/schemas/text'
            timeout_ms:
              description: How long the model may take.
              type: integer
              minimum: 1
              maximum: 600000
            credentials:
              description: '`passthrough` relays the caller''s Authorization, and `server` sends the upstream''s own key.'
              enum: [passthrough, server]
            fallback:
              description: '`{name, model, after_ms}`: the upstream that takes a call when the first fails, answers 429 or 5xx, or has not answered in `after_ms`.'
              type: [object, 'null']
              additionalProperties: false
              required: [name, model, after_ms]
              properties:
                name: {$ref: '#/components/schemas/text'}
                model: {anyOf: [{$ref: '#/components/schemas/model'}, {type: 'null'}]}
                after_ms: {type: [integer, 'null'], minimum: 1, maximum: 600000}
        routes:
          description: Up to 100 of `{path, model, upstream}`. A call goes to the first that matches, else to `upstream.name`. `*` matches any text.
          type: array
          maxItems: 100
          items:
            type: object
            additionalProperties: false
            required: [upstream]
            properties:
              path: {type: [string, 'null'], minLength: 1, maxLength: 256}
              model: {type: [string, 'null'], minLength: 1, maxLength: 256}
              upstream: {$ref: '#/components/schemas/text'}
        prices:
          description: '`{input, cached_input, output}` for each model, in US dollars per million tokens. A new price also fills in earlier decisions that have no cost.'
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [input, cached_input, output]
            properties:
              input: {$ref: '#/components/schemas/amount'}
              cached_input: {$ref: '#/components/schemas/amount'}
              output: {$ref: '#/components/schemas/amount'}
        proxy_max_body_mb:
          description: The largest request, in MiB.
          type: integer
          minimum: 1
          maximum: 32
        retention_days:
          description: How long decisions and their outcomes are kept.
          $ref: '#/components/schemas/days'
        unlabeled_retention_days:
          description: How long failed calls, and decisions with no outcome and no audit, are kept. It follows `retention_days` unless set lower.
          $ref: '#/components/schemas/days'
        refit_schedule:
          description: When refits run, as five cron fields in UTC.
          type: string
        privacy:
          type: object
          additionalProperties: false
          required: [store_raw_state, raw_state_retention_days, tag_allowlist]
          properties:
            store_raw_state:
              description: Store the state of each call as well as its hash.
              $ref: '#/components/schemas/flag'
            raw_state_retention_days:
              description: How long raw states are kept.
              $ref: '#/components/schemas/days'
            tag_allowlist:
              type: [array, 'null']
              items: {$ref: '#/components/schemas/text'}
              description: The only tag keys that are stored. Null allows all.
