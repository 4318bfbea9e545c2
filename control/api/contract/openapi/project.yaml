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
            name: {$ref: '#/components/schemas/text'}
            timeout_ms: {type: integer, minimum: 1, maximum: 600000}
            credentials: {enum: [passthrough, server]}
            fallback:
              description: Takes a call when its upstream fails, answers 429 or 5xx, or has not answered after_ms in.
              type: [object, 'null']
              additionalProperties: false
              required: [name, model, after_ms]
              properties:
                name: {$ref: '#/components/schemas/text'}
                model: {anyOf: [{$ref: '#/components/schemas/model'}, {type: 'null'}]}
                after_ms: {type: [integer, 'null'], minimum: 1, maximum: 600000}
        routes:
          description: A call goes to the first route that matches, else to upstream.name. A route has a path, a model or both, in which * is any text.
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
          description: US dollars per million tokens, by model.
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            required: [input, cached_input, output]
            properties:
              input: {$ref: '#/components/schemas/amount'}
              cached_input: {$ref: '#/components/schemas/amount'}
              output: {$ref: '#/components/schemas/amount'}
        proxy_max_body_mb: {type: integer, minimum: 1, maximum: 32}
        retention_days: {$ref: '#/components/schemas/days'}
        unlabeled_retention_days: {$ref: '#/components/schemas/days'}
        refit_schedule: {type: string, description: Five cron fields in UTC.}
        privacy:
          type: object
          additionalProperties: false
          required: [store_raw_state, raw_state_retention_days, tag_allowlist]
          properties:
            store_raw_state: {$ref: '#/components/schemas/flag'}
            raw_state_retention_days: {$ref: '#/components/schemas/days'}
            tag_allowlist:
              type: [array, 'null']
              items: {$ref: '#/components/schemas/text'}
              description: Null allows every tag.
