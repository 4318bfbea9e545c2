paths:
  /v1/policies:
    get:
      operationId: getBundle
      summary: Read the active policies and the pinned questions
      x-scope: ingest
      parameters: [{name: If-None-Match, in: header, schema: $text}]
      responses:
        '200':
          description: The bundle.
          json: $bundle
          headers: &etag {ETag: {required: true, schema: {type: string, pattern: '^"[0-9a-f]{64}"$'}}}
        '304': {description: The caller's copy is current., headers: *etag}
