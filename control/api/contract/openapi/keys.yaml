paths:
  /v1/admin/keys:
    get:
      operationId: listKeys
      summary: List keys
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/cursor'}, {$ref: '#/components/parameters/limit'}]
      responses:
        '200':
          description: A page of keys.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/Key'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: createKey
      summary: Make a key
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [scope]
              properties: {scope: {$ref: '#/components/schemas/Scope'}, label: {type: string, maxLength: 128}}
        required: true
      responses:
        '201':
          description: The key with its secret. Only a hash of that is stored.
          content: {application/json: {schema: {$ref: '#/components/schemas/NewKey'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/keys/{id}:
    delete:
      operationId: revokeKey
      summary: Revoke a key, unless it is the last admin key
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '204': {description: It is revoked.}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    Scope: {enum: [proxy, ingest, review, read, admin]}
    Key:
      type: object
      additionalProperties: false
      required: [key_id, scope, label, prefix, created_at, last_used_at, revoked_at]
      properties:
        key_id: {$ref: '#/components/schemas/uuid'}
        scope: {$ref: '#/components/schemas/Scope'}
        label: {$ref: '#/components/schemas/text'}
        prefix: {$ref: '#/components/schemas/text'}
        created_at: {$ref: '#/components/schemas/time'}
        last_used_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
        revoked_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
    NewKey:
      type: object
      additionalProperties: false
      required: [key_id, scope, label, prefix, created_at, last_used_at, revoked_at, secret]
      properties:
        key_id: {$ref: '#/components/schemas/uuid'}
        scope: {$ref: '#/components/schemas/Scope'}
        label: {$ref: '#/components/schemas/text'}
        prefix: {$ref: '#/components/schemas/text'}
        created_at: {$ref: '#/components/schemas/time'}
        last_used_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
        revoked_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
        secret: {type: string, pattern: '^ts[pirqa]_[0-9A-Za-z]{32}$'}
