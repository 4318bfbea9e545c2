paths:
  /v1/admin/audit-log:
    get:
      operationId: listAuditLog
      summary: List changes and reads of raw states
      x-scope: admin
      parameters: [$parameters/from, $parameters/to, $parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of entries., json: {page: $AuditEntry}}
        '400': $responses/Malformed

components:
  schemas:
    AuditEntry: {members: {id: $uuid, key_id: $uuid, action: $text, target: $text, before: {}, after: {}, at: $time}}
