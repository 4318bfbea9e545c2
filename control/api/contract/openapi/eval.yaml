paths:
  /v1/admin/evaluations:
    post:
      operationId: evaluate
      summary: Ask a model about examples, and store its answers in a batch
      description: >-
        By this, trimset eval reaches a model with the operator's key. It asks only for answers that are not stored, one after another,
        for about two seconds or until a call fails. Send again the examples that are not done. With no batch_id it asks and stores nothing.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [question, question_name, examples]
              properties:
                batch_id: {$ref: '#/components/schemas/uuid'}
                upstream: {type: string, maxLength: 64, description: One that the project may use. The default is where its routes send the model.}
                path: {type: string, maxLength: 256, description: A decision path. The default is the usual one of the upstream's format.}
                model: {type: string, maxLength: 256, description: As a request names it.}
                question: {$ref: '#/components/schemas/question'}
                question_name: {type: string, minLength: 1, maxLength: 128}
                template: {type: object, description: 'A request with that question alone, which is sent as it is spelt to an upstream of its format.'}
                examples: {type: array, minItems: 1, maxItems: 1000, items: {$ref: '#/components/schemas/Example'}}
        required: true
      responses:
        '200':
          description: A result for each example, and how long the model has asked to be left alone.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [upstream, results, wait_ms]
                properties:
                  upstream: {$ref: '#/components/schemas/text'}
                  results: {type: array, items: {$ref: '#/components/schemas/ExampleResult'}}
                  wait_ms: {$ref: '#/components/schemas/count'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/examples:
    get:
      operationId: exportExamples
      summary: Stream the live decisions of a model's sample as examples, oldest first
      description: model_served is required. A state is null unless all of it is stored. The read is in the audit log.
      x-scope: admin
      parameters:
        - {$ref: '#/components/parameters/q'}
        - {$ref: '#/components/parameters/model_served'}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 5000}, description: A larger sample is thinned by halves.}
      responses:
        '200':
          description: JSON lines. The schema is that of one line.
          content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/Example'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    Example:
      type: object
      additionalProperties: false
      required: [state]
      properties:
        state: {description: Any JSON.}
        label: {$ref: '#/components/schemas/label'}
        external_ref: {$ref: '#/components/schemas/external_ref'}
        session: {$ref: '#/components/schemas/text'}
        tags: {$ref: '#/components/schemas/tags'}
        repeat:
          type: integer
          minimum: 0
          description: How many earlier decisions of a live sample have this state. A repeat gets a row of its own, once the first has an answer to copy.
    ExampleResult:
      type: object
      additionalProperties: false
      required: [done, paid, answer, failure]
      properties:
        done: {type: boolean, description: Its answer and its label are stored.}
        paid: {type: boolean, description: The model answered it for this request.}
        answer:
          type: [object, 'null']
          additionalProperties: false
          required: [decision_id, model_served, probabilities, latency_ms, cost_usd]
          properties:
            decision_id: {$ref: '#/components/schemas/uuid'}
            model_served: {$ref: '#/components/schemas/text'}
            probabilities: {type: [array, 'null'], items: {$ref: '#/components/schemas/amount'}, description: Null for a refusal.}
            latency_ms: {type: [number, 'null']}
            cost_usd: {type: [number, 'null']}
        failure:
          type: [object, 'null']
          additionalProperties: false
          required: [status, detail]
          properties:
            status: {type: integer, description: "That of the model's reply, or 0 if there was none."}
            detail: {$ref: '#/components/schemas/text'}
