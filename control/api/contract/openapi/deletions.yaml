paths:
  /v1/admin/deletions:
    post:
      operationId: deleteDecisions
      summary: Delete decisions with their outcomes and raw states, and failed calls
      description: >-
        The job's result is {deleted}, the number of decisions. It covers what happened up to the request. When a session or a period is deleted, an
        outcome by reference stays while another decision has that reference. The hourly counts follow within a minute.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              oneOf:
                - type: object
                  additionalProperties: false
                  required: [external_ref]
                  properties: {external_ref: {$ref: '#/components/schemas/external_ref'}}
                - type: object
                  additionalProperties: false
                  required: [session]
                  properties: {session: {type: string, minLength: 1}}
                - type: object
                  additionalProperties: false
                  required: [from, to]
                  properties: {from: {$ref: '#/components/schemas/time'}, to: {$ref: '#/components/schemas/time'}}
                - type: object
                  additionalProperties: false
                  required: [all_project_data]
                  properties: {all_project_data: {const: true}}
        required: true
      responses:
        '202': {$ref: '#/components/responses/Accepted'}
        '400': {$ref: '#/components/responses/Malformed'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '422': {$ref: '#/components/responses/Invalid'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
