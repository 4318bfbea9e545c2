paths:
  /v1/policies:
    get:
      operationId: getBundle
      summary: Read the active policies and the pinned questions
      x-scope: ingest
      parameters: [{name: If-None-Match, in: header, schema: {$ref: '#/components/schemas/text'}}]
      responses:
        '200':
          description: The bundle.
          headers: {ETag: {required: true, schema: {type: string, pattern: '^"[0-9a-f]{64}"$'}}}
          content: {application/json: {schema: {$ref: '#/components/schemas/bundle'}}}
        '304':
          description: The caller's copy is current.
          headers: {ETag: {required: true, schema: {type: string, pattern: '^"[0-9a-f]{64}"$'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
