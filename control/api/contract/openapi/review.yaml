paths:
  /v1/review/items:
    get:
      operationId: listReviewItems
      summary: List review items, in the order in which they are handed out
      description: A page that shows raw states has at most 50 items.
      x-scope: review
      parameters:
        - {$ref: '#/components/parameters/question'}
        - {name: state, in: query, schema: {$ref: '#/components/schemas/ReviewState'}}
        - {$ref: '#/components/parameters/raw_state'}
        - {$ref: '#/components/parameters/cursor'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page of items.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/ReviewItem'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/review/items/{id}:
    get:
      operationId: getReviewItem
      summary: Read a review item
      x-scope: review
      parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/raw_state'}]
      responses:
        '200':
          description: The item.
          content: {application/json: {schema: {$ref: '#/components/schemas/ReviewItem'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/review/claim:
    post:
      operationId: claimReviewItems
      summary: Hold the next items for 15 minutes
      x-scope: review
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                question: {$ref: '#/components/schemas/text'}
                count: {type: integer, minimum: 1, maximum: 50, default: 1}
        required: true
      responses:
        '200':
          description: The items, which may be none.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items]
                properties: {items: {type: array, items: {$ref: '#/components/schemas/ReviewItem'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/review/items/{id}/label:
    post:
      operationId: labelReviewItem
      summary: Store an item's label as a human_review outcome, or correct it
      description: A different label for a labeled item corrects it. That takes the key that gave the label or an admin key, no lease_until, and no later outcome
        from elsewhere. Where options vary, the label may be an option that was not on the list.
      x-scope: review
      parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/lease_until'}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [label]
              properties: {label: {$ref: '#/components/schemas/label'}}
        required: true
      responses:
        '200':
          description: The item.
          content: {application/json: {schema: {$ref: '#/components/schemas/ReviewItem'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/review/items/{id}/skip:
    post:
      operationId: skipReviewItem
      summary: Send an item to the back of the queue
      x-scope: review
      parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/lease_until'}]
      responses:
        '200':
          description: The item.
          content: {application/json: {schema: {$ref: '#/components/schemas/ReviewItem'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/review/items/{id}/release:
    post:
      operationId: releaseReviewItem
      summary: Return an item to its place in the queue
      x-scope: review
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/lease_until'}
        - {name: force, in: query, schema: {type: boolean, default: false}, description: Lets an admin key free an item that another key holds.}
      responses:
        '200':
          description: The item.
          content: {application/json: {schema: {$ref: '#/components/schemas/ReviewItem'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  parameters:
    raw_state:
      name: raw_state
      in: query
      schema: {type: boolean, default: true}
      description: Whether to show raw states. Each read is in the audit log.
    lease_until:
      name: lease_until
      in: query
      schema: {$ref: '#/components/schemas/time'}
      description: As the claim gave it. The call is refused if the item is held under another lease.
  schemas:
    ReviewState: {enum: [queued, claimed, labeled, closed]}
    ReviewItem:
      type: object
      additionalProperties: false
      required: [item_id, decision_id, question_id, question_name, definition, options_vary, model_served, probabilities, tags, external_ref, link, state, label,
        audit, priority, lease_until, held_by, labeled_by]
      properties:
        item_id: {$ref: '#/components/schemas/uuid'}
        decision_id: {$ref: '#/components/schemas/uuid'}
        question_id: {$ref: '#/components/schemas/question_id'}
        question_name: {anyOf: [{$ref: '#/components/schemas/question_name'}, {type: 'null'}]}
        definition: {anyOf: [{$ref: '#/components/schemas/question'}, {type: 'null'}]}
        options_vary: {type: boolean, description: Whether a label may be an option that the definition does not list.}
        model_served: {$ref: '#/components/schemas/model'}
        probabilities:
          type: [array, 'null']
          items: {$ref: '#/components/schemas/probability'}
          description: Null for a refusal.
        tags: {$ref: '#/components/schemas/tags'}
        external_ref: {anyOf: [{$ref: '#/components/schemas/external_ref'}, {type: 'null'}]}
        link: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        state: {$ref: '#/components/schemas/ReviewState'}
        label: {anyOf: [{$ref: '#/components/schemas/label'}, {type: 'null'}]}
        audit: {$ref: '#/components/schemas/flag'}
        priority:
          type: number
          description: 'The highest is handed out first: audits from the surest, then escalations from the least certain.'
        lease_until: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
        held_by: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}], description: The key that holds it.}
        labeled_by: {anyOf: [{$ref: '#/components/schemas/uuid'}, {type: 'null'}], description: The key that gave its label.}
        raw_state: {}
