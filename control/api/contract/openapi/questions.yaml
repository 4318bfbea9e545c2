paths:
  /v1/admin/questions:
    get:
      operationId: listQuestions
      summary: List questions
      x-scope: read
      parameters: [{$ref: '#/components/parameters/cursor'}, {$ref: '#/components/parameters/limit'}]
      responses:
        '200':
          description: A page of questions.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [items, next_cursor]
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/QuestionView'}}
                  next_cursor: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}:
    parameters: [{$ref: '#/components/parameters/q'}]
    get:
      operationId: getQuestion
      summary: Read a question
      x-scope: read
      responses:
        '200':
          description: The question.
          content: {application/json: {schema: {$ref: '#/components/schemas/QuestionView'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
    patch:
      operationId: patchQuestion
      summary: Name a question or change its settings
      description: >-
        Either pins the name. options_vary moves the name and settings to the family, which is then the reply, and false moves them to the newest
        list. Neither it nor actions can change under an active policy that depends on them. default_action needs a pinned name.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name: {type: [string, 'null'], maxLength: 128, description: Null lifts the pin.}
                settings: {type: [object, 'null'], description: A JSON merge patch of QuestionSettings.}
                settings_from: {type: string, description: 'The name or id of another wording, whose settings are laid over these before the patch. No policy comes with them.'}
        required: true
      responses:
        '200':
          description: The question that now has the name and settings.
          content: {application/json: {schema: {$ref: '#/components/schemas/QuestionView'}}}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/questions/{q}/coverage:
    get:
      operationId: getCoverage
      summary: Count how many decisions have labels, by model and action
      x-scope: read
      parameters: [{$ref: '#/components/parameters/q'}]
      responses:
        '200':
          description: The counts.
          content: {application/json: {schema: {$ref: '#/components/schemas/Coverage'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  schemas:
    QuestionView:
      type: object
      additionalProperties: false
      required: [question_id, name, pinned, asked_as, type, definition, first_seen, models, previous_question_id, settings]
      properties:
        question_id: {$ref: '#/components/schemas/question_id'}
        name: {anyOf: [{$ref: '#/components/schemas/question_name'}, {type: 'null'}]}
        pinned: {$ref: '#/components/schemas/flag'}
        asked_as: {anyOf: [{$ref: '#/components/schemas/question_name'}, {type: 'null'}]}
        type: {$ref: '#/components/schemas/question_type'}
        definition: {$ref: '#/components/schemas/question'}
        first_seen: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
        models:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [model_requested, model_served, first_seen]
            properties:
              model_requested: {$ref: '#/components/schemas/text'}
              model_served: {$ref: '#/components/schemas/text'}
              first_seen: {$ref: '#/components/schemas/time'}
        previous_question_id: {anyOf: [{$ref: '#/components/schemas/question_id'}, {type: 'null'}]}
        settings: {$ref: '#/components/schemas/QuestionSettings'}
    QuestionSettings:
      type: object
      additionalProperties: false
      required: [default_action, on_suspend, options_vary, target, audit_fraction, label_horizon_days, window_days, labels, pool, auto_activate, default_rule, actions,
        review, shadow, cascade, drift]
      properties:
        default_action:
          description: The action when no policy applies.
          $ref: '#/components/schemas/action'
        on_suspend:
          description: '`keep` lets a suspended policy go on deciding, and `default` gives the default action. Unset, the cause decides.'
          enum: [keep, default, null]
        options_vary:
          description: Treat a choice as a family, so that one policy covers every list of options.
          $ref: '#/components/schemas/flag'
        target:
          description: 'What refits aim for: `{kind: "risk", metric, alpha, delta, by?, against?, max_escalation?, costs?}` or `{kind: "cost", costs, max_escalation?}`. `by` is `{tag: KEY}` or `"option"`.'
          anyOf: [{$ref: '#/components/schemas/target'}, {type: 'null'}]
        audit_fraction:
          description: The share of decisions drawn for audit with no policy, and under new policies.
          $ref: '#/components/schemas/audit_fraction'
        label_horizon_days:
          description: How long a decision waits for its label before it is mature.
          $ref: '#/components/schemas/count'
        window_days:
          description: How many days of mature decisions a sample covers.
          $ref: '#/components/schemas/days'
        labels:
          description: '`all` says that every decision gets a label, and `random` that the labelled ones are a random sample.'
          enum: [all, random, null]
        pool:
          description: Let imports of any age join live decisions in the sample.
          $ref: '#/components/schemas/flag'
        auto_activate:
          description: Activate what a refit certifies.
          $ref: '#/components/schemas/flag'
        default_rule:
          description: '`{after_days, label}`: the label of a decision that has had no outcome for that long, unless it was blocked.'
          anyOf: [{$ref: '#/components/schemas/DefaultRule'}, {type: 'null'}]
        actions:
          type: object
          additionalProperties: false
          required: [high_means, block_options, block_from_level, accept_below_level]
          properties:
            high_means:
              description: For yes or no, `block` if yes is bad and `accept` if it is good.
              enum: [block, accept, null]
            block_options:
              description: For a choice, the options to block instead of selecting.
              type: [array, 'null']
              items: {$ref: '#/components/schemas/option'}
            block_from_level:
              description: For a score, the first bad level, counting from 0.
              anyOf: [{$ref: '#/components/schemas/count'}, {type: 'null'}]
            accept_below_level:
              description: For a score, the levels below this are good.
              anyOf: [{$ref: '#/components/schemas/count'}, {type: 'null'}]
        review:
          type: object
          additionalProperties: false
          required: [queue_escalated, queue_audit, deadline_days, capacity_per_day, link_template]
          properties:
            queue_escalated:
              description: Put escalated decisions in the review queue.
              $ref: '#/components/schemas/flag'
            queue_audit:
              description: Put audits in the review queue.
              $ref: '#/components/schemas/flag'
            deadline_days:
              description: The time that reviewers have, by which audits mature later.
              $ref: '#/components/schemas/days'
            capacity_per_day:
              description: More open items than this raise an alert.
              anyOf: [{$ref: '#/components/schemas/count'}, {type: 'null'}]
            link_template:
              description: The address of a case in your own system, with `{external_ref}` in it.
              anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]
        shadow:
          type: object
          additionalProperties: false
          required: [model, upstream, share, audits, daily_cap]
          properties:
            model:
              description: The candidate model that calls are copied to.
              anyOf: [{$ref: '#/components/schemas/model'}, {type: 'null'}]
            upstream:
              description: The candidate's upstream, if it is not the call's own.
              anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]
            share:
              description: The share of calls to copy.
              $ref: '#/components/schemas/probability'
            audits:
              description: Also copy every audited call, so that the candidate earns a guarantee from the same labels.
              $ref: '#/components/schemas/flag'
            daily_cap:
              description: The most copies that each gateway sends in a UTC day, counted since it started.
              anyOf: [{$ref: '#/components/schemas/count'}, {type: 'null'}]
        cascade:
          type: object
          additionalProperties: false
          required: [model, upstream]
          properties:
            model:
              description: A second model, which is asked what the first model's policy escalates.
              anyOf: [{$ref: '#/components/schemas/model'}, {type: 'null'}]
            upstream:
              description: Where that model is. The default is the upstream that took the call.
              anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]
        drift:
          type: object
          additionalProperties: false
          required: [psi, p_value, min_n]
          properties:
            psi:
              description: The population stability index at which `probability_drift` triggers.
              $ref: '#/components/schemas/amount'
            p_value:
              description: The p-value below which `probability_drift` may trigger.
              type: number
              minimum: 0.002
              maximum: 1
            min_n:
              description: How many decisions in 24 hours `probability_drift` needs.
              $ref: '#/components/schemas/count'
    DefaultRule:
      type: object
      additionalProperties: false
      required: [after_days, label]
      properties: {after_days: {$ref: '#/components/schemas/days'}, label: {$ref: '#/components/schemas/label'}}
    Coverage:
      type: object
      additionalProperties: false
      required: [question_id, share, paths]
      properties:
        question_id: {$ref: '#/components/schemas/question_id'}
        share:
          type: number
          description: The share of the decisions that were looked at. Below 1, the counts are estimates.
        paths:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [model_served, action, decisions, matured, labeled, audited_labeled, median_delay_hours]
            properties:
              model_served: {$ref: '#/components/schemas/model'}
              action: {anyOf: [{$ref: '#/components/schemas/action'}, {type: 'null'}]}
              decisions: {$ref: '#/components/schemas/count'}
              matured: {$ref: '#/components/schemas/count'}
              labeled: {$ref: '#/components/schemas/count'}
              audited_labeled: {$ref: '#/components/schemas/count'}
              median_delay_hours: {type: [number, 'null']}
