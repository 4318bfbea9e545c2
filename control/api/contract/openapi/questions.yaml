paths:
  /v1/admin/questions:
    get:
      operationId: listQuestions
      summary: List questions
      x-scope: admin
      parameters: [$parameters/cursor, $parameters/limit]
      responses:
        '200': {description: A page of questions., json: {page: $QuestionView}}
        '400': $responses/Malformed
  /v1/admin/questions/{q}:
    parameters: [$parameters/q]
    get:
      operationId: getQuestion
      summary: Read a question
      x-scope: admin
      responses:
        '200': {description: The question., json: $QuestionView}
        '404': $responses/NotFound
    patch:
      operationId: patchQuestion
      summary: Name a question or change its settings
      x-scope: admin
      requestBody:
        json:
          optional:
            name: {type: [string, 'null'], maxLength: 128, description: Null lifts the pin.}
            settings: {type: [object, 'null'], description: A JSON merge patch of QuestionSettings.}
      responses:
        '200': {description: The question that now has the name and settings., json: $QuestionView}
        '404': $responses/NotFound
        '409': $responses/Conflict
  /v1/admin/questions/{q}/coverage:
    get:
      operationId: getCoverage
      summary: Count how many decisions have labels, by model and action
      x-scope: admin
      parameters: [$parameters/q]
      responses:
        '200': {description: The counts., json: $Coverage}
        '404': $responses/NotFound

components:
  schemas:
    QuestionView:
      members:
        question_id: $question_id
        name: $question_name|null
        pinned: $flag
        asked_as: $question_name|null
        type: $question_type
        definition: $question
        first_seen: $time|null
        models: {type: array, items: {members: {model_requested: $text, model_served: $text, first_seen: $time}}}
        previous_question_id: $question_id|null
        settings: $QuestionSettings
    QuestionSettings:
      members:
        default_action: $action
        on_suspend: {enum: [keep, default, null]}
        options_vary: $flag
        target: $target|null
        audit_fraction: $audit_fraction
        label_horizon_days: $count
        window_days: $days
        labels: {enum: [all, random, null]}
        pool: $flag
        auto_activate: $flag
        default_rule: $DefaultRule|null
        actions:
          members:
            high_means: {enum: [block, accept, null]}
            block_options: {type: [array, 'null'], items: $option}
            block_from_level: $count|null
            accept_below_level: $count|null
        review: {members: {queue_escalated: $flag, queue_audit: $flag, deadline_days: $days, capacity_per_day: $count|null, link_template: $text|null}}
        shadow: {members: {model: $model|null, upstream: $text|null, share: $probability, daily_cap: $count|null}}
        drift: {members: {psi: $amount, p_value: $probability, min_n: $count}}
    DefaultRule: {members: {after_days: $days, label: $label}}
    Coverage:
      members:
        question_id: $question_id
        share: {type: number, description: 'The share of the decisions that were looked at. Below 1, the counts are estimates.'}
        paths:
          type: array
          items:
            members:
              model_served: $model
              action: $action|null
              decisions: $count
              matured: $count
              labeled: $count
              audited_labeled: $count
              median_delay_hours: {type: [number, 'null']}
