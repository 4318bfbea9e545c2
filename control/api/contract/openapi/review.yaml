paths:
  /v1/review/items:
    get:
      operationId: listReviewItems
      summary: List review items, in the order in which they are handed out
      description: A page that shows raw states has at most 50 items.
      x-scope: review
      parameters:
        - $parameters/question
        - {name: state, in: query, schema: $ReviewState}
        - $parameters/raw_state
        - $parameters/cursor
        - $parameters/limit
      responses:
        '200': {description: A page of items., json: {page: $ReviewItem}}
        '400': $responses/Malformed
        '404': $responses/NotFound
  /v1/review/items/{id}:
    get:
      operationId: getReviewItem
      summary: Read a review item
      x-scope: review
      parameters: [$parameters/id, $parameters/raw_state]
      responses:
        '200': {description: The item., json: $ReviewItem}
        '400': $responses/Malformed
        '404': $responses/NotFound
  /v1/review/claim:
    post:
      operationId: claimReviewItems
      summary: Hold the next items for 15 minutes
      x-scope: review
      requestBody: {json: {optional: {question: $text, count: {type: integer, minimum: 1, maximum: 50, default: 1}}}}
      responses:
        '200': {description: 'The items, which may be none.', json: {members: {items: {type: array, items: $ReviewItem}}}}
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/review/items/{id}/label:
    post:
      operationId: labelReviewItem
      summary: Store an item's label as a human_review outcome, or correct it
      description: >-
        A different label for a labeled item corrects it. That takes the key that gave the label or an admin key, no lease_until,
        and no later outcome from elsewhere. Where options vary, the label may be an option that was not on the list.
      x-scope: review
      parameters: [$parameters/id, $parameters/lease_until]
      requestBody: {json: {members: {label: $label}}}
      responses:
        '200': {description: The item., json: $ReviewItem}
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/review/items/{id}/skip:
    post:
      operationId: skipReviewItem
      summary: Send an item to the back of the queue
      x-scope: review
      parameters: [$parameters/id, $parameters/lease_until]
      responses:
        '200': {description: The item., json: $ReviewItem}
        '400': $responses/Malformed
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/review/items/{id}/release:
    post:
      operationId: releaseReviewItem
      summary: Return an item to its place in the queue
      x-scope: review
      parameters: [$parameters/id, $parameters/lease_until]
      responses:
        '200': {description: The item., json: $ReviewItem}
        '400': $responses/Malformed
        '404': $responses/NotFound
        '409': $responses/Conflict

components:
  parameters:
    raw_state:
      {name: raw_state, in: query, schema: {type: boolean, default: true}, description: Whether to show raw states. Each read is in the audit log.}
    lease_until:
      {name: lease_until, in: query, schema: $time, description: As the claim gave it. The call is refused if the item is held under another lease.}

  schemas:
    ReviewState: {enum: [queued, claimed, labeled, closed]}
    ReviewItem:
      members:
        item_id: $uuid
        decision_id: $uuid
        question_id: $question_id
        question_name: $question_name|null
        definition: $question|null
        options_vary: {type: boolean, description: Whether a label may be an option that the definition does not list.}
        model_served: $model
        probabilities: {type: [array, 'null'], items: $probability, description: Null for a refusal.}
        tags: $tags
        external_ref: $external_ref|null
        link: $text|null
        state: $ReviewState
        label: $label|null
        audit: $flag
        priority: {type: number, description: 'The highest is handed out first: audits from the surest, then escalations from the least certain.'}
        lease_until: $time|null
      optional: {raw_state: {}}
