paths:
  /v1/batches:
    post:
      operationId: openBatch
      summary: Open a batch
      description: The key that opens a batch sends records and outcomes into it, by giving its batch_id beside them.
      x-scope: ingest
      requestBody: {json: {members: {name: {type: string, minLength: 1, maxLength: 128}}}}
      responses:
        '201': {description: The open batch., json: $Batch}
  /v1/batches/{id}/close:
    post:
      operationId: closeBatch
      summary: Close a batch, and count what it holds
      description: Harmless to repeat. A batch that is closed with nothing in it is left out of the list.
      x-scope: ingest
      parameters: [$parameters/id]
      responses:
        '200': {description: The batch., json: $Batch}
        '404': $responses/NotFound
  /v1/admin/batches:
    get:
      operationId: listBatches
      summary: List batches
      description: A page can be short or empty and still have a next_cursor.
      x-scope: admin
      parameters: [$parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of batches., json: {page: $Batch}}
        '400': $responses/Malformed
  /v1/admin/batches/{batch}:
    get:
      operationId: getBatch
      summary: Read a batch
      x-scope: admin
      parameters: [$parameters/batch]
      responses:
        '200': {description: The batch. An open one has its counts so far., json: $Batch}
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/admin/batches/{batch}/withdraw:
    post:
      operationId: withdrawBatch
      summary: Take back a batch's decisions and labels
      description: The job's result is the batch. Harmless to repeat.
      x-scope: admin
      parameters: [$parameters/batch]
      requestBody: {json: {members: {reason: {type: string, minLength: 1, maxLength: 1000}}}}
      responses:
        '202': $responses/Accepted
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/admin/exports/imports:
    get:
      operationId: exportImports
      summary: Stream the imported decisions of a question and model, oldest first
      description: By these, trimset import tells which rows of a file are new. Both question, as an id, and model_served are required.
      x-scope: admin
      parameters: [$parameters/question, $parameters/model_served, $parameters/from, $parameters/to]
      responses:
        '200':
          description: JSON lines. The schema is that of one line.
          content: {application/x-ndjson: {schema: $ImportedDecision}}
        '400': $responses/Malformed
  /v1/admin/outcomes:latest:
    post:
      operationId: findLatestOutcomes
      summary: Find the greatest outcome_id that starts with each prefix
      description: By these, trimset outcomes import tells which labels of a file are new. It changes nothing.
      x-scope: admin
      requestBody: {json: {members: {prefixes: {type: array, minItems: 1, maxItems: 10000, items: $text, description: All of one length.}}}}
      responses:
        '200': {description: One id for each prefix that has any., json: {members: {outcome_ids: {type: array, items: $text}}}}

components:
  parameters:
    batch: {name: batch, in: path, required: true, schema: $text, description: A batch's id or name.}
  schemas:
    Batch:
      members:
        batch_id: $uuid
        name: $text
        state: {enum: [open, closed, withdrawn]}
        key_id: $uuid
        created_at: $time
        counts: $BatchCounts|null
        withdrawal: $Withdrawal|null
    BatchCounts: {members: {decisions: $count, outcomes: $count}}
    Withdrawal: {members: {key_id: $uuid, reason: $text, at: $time}}
    ImportedDecision:
      members:
        decision_id: $uuid
        ts: $time
        question_id: $question_id
        probabilities: {type: array, items: $amount}
        external_ref: {type: string, description: Empty for none.}
        outcomes:
          type: array
          description: Those that imports gave it by its id, in the order of their own.
          items: {members: {outcome_id: $text, observed_at: $time}}
