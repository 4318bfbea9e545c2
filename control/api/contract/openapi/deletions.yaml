paths:
  /v1/admin/deletions:
    post:
      operationId: deleteDecisions
      summary: Delete decisions with their outcomes and raw states
      description: The job's result is {deleted}, the number of decisions.
      x-scope: admin
      requestBody:
        json:
          oneOf:
            - members: {external_ref: $external_ref}
            - members: {from: $time, to: $time}
            - members: {all_project_data: {const: true}}
      responses:
        '202': $responses/Accepted
