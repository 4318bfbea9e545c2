paths:
  /v1/batches:
    post:
      operationId: openBatch
      summary: Open a batch
      description: The key that opens a batch sends records and outcomes into it, by giving its batch_id beside them.
      x-scope: ingest
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {type: string, minLength: 1, maxLength: 128}
                overlaps: {$ref: '#/components/schemas/BatchOverlaps'}
        required: true
      responses:
        '201':
          description: The open batch.
          content: {application/json: {schema: {$ref: '#/components/schemas/Batch'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/batches/{id}/answers:
    post:
      operationId: addAnswers
      summary: Store past answers with their labels
      description: By this, trimset import sends the rows that it knows to be new. One bad answer refuses the request. Harmless to repeat.
      x-scope: ingest
      parameters: [{$ref: '#/components/parameters/id'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [question, answers]
              properties:
                question: {$ref: '#/components/schemas/question'}
                question_name: {type: string, minLength: 1, maxLength: 128}
                answers: {type: array, minItems: 1, maxItems: 4000, items: {$ref: '#/components/schemas/PastAnswer'}}
        required: true
      responses:
        '200':
          description: How many were stored, how many of those had labels, and how many a deletion kept out.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [stored, labels, withheld]
                properties:
                  stored: {$ref: '#/components/schemas/count'}
                  labels: {$ref: '#/components/schemas/count'}
                  withheld: {$ref: '#/components/schemas/count'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/batches/{id}/close:
    post:
      operationId: closeBatch
      summary: Close a batch, and count what it holds
      description: Harmless to repeat. A batch that is closed with nothing in it is left out of the list.
      x-scope: ingest
      parameters: [{$ref: '#/components/parameters/id'}]
      responses:
        '200':
          description: The batch.
          content: {application/json: {schema: {$ref: '#/components/schemas/Batch'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/batches:
    get:
      operationId: listBatches
      summary: List batches
      description: A page can be short or empty and still have a next_cursor.
      x-scope: read
      parameters: [{$ref: '#/components/parameters/cursor'}, {$ref: '#/components/parameters/limit'}]
      responses:
        '200':
          description: A page of batches.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/Batch'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/batches/{batch}:
    get:
      operationId: getBatch
      summary: Read a batch
      x-scope: read
      parameters: [{$ref: '#/components/parameters/batch'}]
      responses:
        '200':
          description: The batch. An open one has its counts so far.
          content: {application/json: {schema: {$ref: '#/components/schemas/Batch'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/batches/{batch}/withdraw:
    post:
      operationId: withdrawBatch
      summary: Take back a batch's decisions and labels
      description: >-
        The job's result is the batch. Harmless to repeat. An open batch can be withdrawn too. Unlike a deletion, it keeps nothing out, so the file
        can be imported again. If the job fails, withdraw the batch again.
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/batch'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [reason]
              properties: {reason: {type: string, minLength: 1, maxLength: 1000}}
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/attach:
    post:
      operationId: attachImports
      summary: Move the rows of a question that was made from a file to another question
      description: "The job's result is {from, question_id, models, decisions, model_renamed}."
      x-scope: admin
      parameters: [{$ref: '#/components/parameters/q'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [to]
              properties:
                to: {type: string, minLength: 1, description: The name or id of a question with the same type and options.}
                model_served: {type: string, maxLength: 256, description: In place of the model that the rows were imported under.}
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/exports/imports:
    get:
      operationId: exportImports
      summary: Stream the imported decisions of a question and model, oldest first
      description: By these, trimset import tells which rows of a file are new. Both question, as an id, and model_served are required.
      x-scope: admin
      parameters:
        - {$ref: '#/components/parameters/question'}
        - {$ref: '#/components/parameters/model_served'}
        - {$ref: '#/components/parameters/from'}
        - {$ref: '#/components/parameters/to'}
      responses:
        '200':
          description: JSON lines. The schema is that of one line.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/ImportedDecision'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/outcomes:latest:
    post:
      operationId: findLatestOutcomes
      summary: Find the greatest outcome_id that starts with each prefix
      description: By these, trimset outcomes import tells which labels of a file are new. It changes nothing.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [prefixes]
              properties:
                prefixes:
                  type: array
                  minItems: 1
                  maxItems: 10000
                  items: {$ref: '#/components/schemas/text'}
                  description: All of one length.
        required: true
      responses:
        '200':
          description: One id for each prefix that has any.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [outcome_ids]
                properties: {outcome_ids: {type: array, items: {$ref: '#/components/schemas/text'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  parameters:
    batch:
      name: batch
      in: path
      required: true
      schema: {$ref: '#/components/schemas/text'}
      description: A batch's id or name.
  schemas:
    Batch:
      type: object
      additionalProperties: false
      required: [batch_id, name, state, key_id, created_at, counts, withdrawal]
      properties:
        batch_id: {$ref: '#/components/schemas/uuid'}
        name: {$ref: '#/components/schemas/text'}
        state: {enum: [open, closed, withdrawn]}
        key_id: {$ref: '#/components/schemas/uuid'}
        created_at: {$ref: '#/components/schemas/time'}
        counts: {anyOf: [{$ref: '#/components/schemas/BatchCounts'}, {type: 'null'}]}
        withdrawal: {anyOf: [{$ref: '#/components/schemas/Withdrawal'}, {type: 'null'}]}
        overlaps: {$ref: '#/components/schemas/BatchOverlaps'}
    BatchOverlaps:
      type: array
      maxItems: 1000
      items: {$ref: '#/components/schemas/uuid'}
      description: The earlier batches that hold rows which this one would otherwise have stored.
    BatchCounts:
      type: object
      additionalProperties: false
      required: [decisions, outcomes]
      properties: {decisions: {$ref: '#/components/schemas/count'}, outcomes: {$ref: '#/components/schemas/count'}}
    Withdrawal:
      type: object
      additionalProperties: false
      required: [key_id, reason, at]
      properties:
        key_id: {$ref: '#/components/schemas/uuid'}
        reason: {$ref: '#/components/schemas/text'}
        at: {$ref: '#/components/schemas/time'}
        import_again: {type: array, items: {$ref: '#/components/schemas/text'}, description: The names of the later batches that overlap this one and now lack those rows.}
    PastAnswer:
      type: object
      additionalProperties: false
      description: Its members are those of a record, with the label and the outcome_id of an outcome. A label needs an outcome_id.
      required: [decision_id, ts, model_served, probabilities]
      properties:
        decision_id: {$ref: '#/components/schemas/uuid'}
        ts: {$ref: '#/components/schemas/time'}
        undated: {type: boolean, description: 'Whether ts is only the time of the import. Any deletion of its reference or session then keeps it out.'}
        model_served: {$ref: '#/components/schemas/text'}
        probabilities: {type: array, items: {$ref: '#/components/schemas/amount'}}
        label: {$ref: '#/components/schemas/label'}
        outcome_id: {type: string, minLength: 1, maxLength: 128}
        external_ref: {$ref: '#/components/schemas/external_ref'}
        session: {$ref: '#/components/schemas/text'}
        trace_id: {$ref: '#/components/schemas/text'}
        span_id: {$ref: '#/components/schemas/text'}
        tags: {$ref: '#/components/schemas/tags'}
        cost_usd: {$ref: '#/components/schemas/amount'}
        latency_ms: {$ref: '#/components/schemas/amount'}
    ImportedDecision:
      type: object
      additionalProperties: false
      required: [decision_id, ts, question_id, probabilities, external_ref, outcomes, batch_id, batch_name]
      properties:
        batch_id: {$ref: '#/components/schemas/uuid'}
        batch_name: {type: string, description: 'Empty, and batch_id all zeros, for a row of no batch.'}
        decision_id: {$ref: '#/components/schemas/uuid'}
        ts: {$ref: '#/components/schemas/time'}
        question_id: {$ref: '#/components/schemas/question_id'}
        probabilities: {type: array, items: {$ref: '#/components/schemas/amount'}}
        external_ref: {type: string, description: Empty for none.}
        session: {$ref: '#/components/schemas/text'}
        trace_id: {$ref: '#/components/schemas/text'}
        tags: {$ref: '#/components/schemas/tags'}
        outcomes:
          type: array
          description: Those that imports gave it by its id, in the order of their own.
          items:
            type: object
            additionalProperties: false
            required: [outcome_id, observed_at]
            properties: {outcome_id: {$ref: '#/components/schemas/text'}, observed_at: {$ref: '#/components/schemas/time'}}
