paths:
  /v1/admin/keys:
    get:
      operationId: listKeys
      summary: List keys
      x-scope: admin
      parameters: [$parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of keys., json: {page: $Key}}
        '400': $responses/Malformed
    post:
      operationId: createKey
      summary: Make a key
      x-scope: admin
      requestBody: {json: {members: {scope: $Scope}, optional: {label: {type: string, maxLength: 128}}}}
      responses:
        '201': {description: The key with its secret. Only a hash of that is stored., json: $NewKey}
  /v1/admin/keys/{id}:
    delete:
      operationId: revokeKey
      summary: Revoke a key, unless it is the last admin key
      x-scope: admin
      parameters: [$parameters/id]
      responses:
        '204': {description: It is revoked.}
        '404': $responses/NotFound
        '409': $responses/Conflict

components:
  schemas:
    Scope: {enum: [proxy, ingest, review, admin]}
    Key:
      members: &key {key_id: $uuid, scope: $Scope, label: $text, prefix: $text, created_at: $time, last_used_at: $time|null, revoked_at: $time|null}
    NewKey:
      members: {<<: *key, secret: {type: string, pattern: '^ts[pira]_[0-9A-Za-z]{32}$'}}
