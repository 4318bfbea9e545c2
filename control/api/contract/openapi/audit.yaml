paths:
  /v1/admin/audit-log:
    get:
      operationId: listAuditLog
      summary: List changes and reads of raw states
      x-scope: admin
      parameters:
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
        - {name: key_id, in: query, schema: {$ref: '#/components/schemas/uuid'}}
        - {name: action, in: query, schema: {type: string}, description: 'Such as policy.activate, or policy for all of those.'}
        - {name: target, in: query, schema: {type: string}}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of entries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/AuditEntry'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    AuditEntry:
      type: object
      additionalProperties: false
      required: [id, key_id, action, target, before, after, at]
      properties:
        id: {$ref: '#/components/schemas/uuid'}
        key_id: {$ref: '#/components/schemas/uuid'}
        action: {$ref: '#/components/schemas/text'}
        target: {$ref: '#/components/schemas/text'}
        before: {}
        after: {}
        at: {$ref: '#/components/schemas/time'}
