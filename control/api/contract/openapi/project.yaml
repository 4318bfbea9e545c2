paths:
  /v1/admin/project:
    get:
      operationId: getProject
      summary: Read the key's project
      x-scope: admin
      responses:
        '200': {description: The project., json: $Project}
    patch:
      operationId: patchProject
      summary: Change the project's settings
      x-scope: admin
      requestBody: {json: {type: object, description: A JSON merge patch of ProjectSettings. Null returns a setting to its default.}}
      responses:
        '200': {description: The project., json: $Project}

components:
  schemas:
    Project:
      members:
        project_id: $uuid
        name: $text
        settings: $ProjectSettings
        available:
          members:
            upstreams: {type: array, items: {members: {name: $text, format: {enum: [systemone, openai-decisions]}, server_key: $flag}}}
            alert_channels: {type: array, items: {members: {name: $text, kind: $text}}}
    ProjectSettings:
      members:
        upstream: {members: {name: $text, timeout_ms: {type: integer, minimum: 1, maximum: 600000}, credentials: {enum: [passthrough, server]}}}
        prices:
          description: US dollars per million tokens, by model.
          type: object
          additionalProperties: {members: {input: $amount, cached_input: $amount, output: $amount}}
        proxy_max_body_mb: {type: integer, minimum: 1, maximum: 32}
        retention_days: $days
        unlabeled_retention_days: $days
        refit_schedule: {type: string, description: Five cron fields in UTC.}
        privacy:
          members:
            store_raw_state: $flag
            raw_state_retention_days: $days
            tag_allowlist: {type: [array, 'null'], items: $text, description: Null allows every tag.}
