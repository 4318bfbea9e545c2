paths:
  /v1/admin/jobs/{id}:
    get:
      operationId: getJob
      summary: Read a job
      x-scope: read
      parameters: [{name: id, in: path, required: true, schema: {$ref: '#/components/schemas/count'}}]
      responses:
        '200': {description: The job., content: {application/json: {schema: {$ref: '#/components/schemas/Job'}}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /v1/admin/jobs/{id}/cancel:
    post:
      operationId: cancelJob
      summary: Cancel a job that is queued or running
      x-scope: admin
      parameters: [{name: id, in: path, required: true, schema: {$ref: '#/components/schemas/count'}}]
      responses:
        '200':
          description: The job, failed. Its error says what it leaves.
          content: {application/json: {schema: {$ref: '#/components/schemas/Job'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '500': {$ref: '#/components/responses/Internal'}
        '503': {$ref: '#/components/responses/Unavailable'}

components:
  responses:
    Accepted:
      description: A job has started. Poll its Location.
      headers: {Location: {$ref: '#/components/headers/Location'}}
      content: {application/json: {schema: {$ref: '#/components/schemas/Job'}}}
  schemas:
    Job:
      type: object
      additionalProperties: false
      required: [job_id, kind, status, result, error, created_at, finished_at]
      properties:
        job_id: {$ref: '#/components/schemas/count'}
        kind: {$ref: '#/components/schemas/text'}
        status: {enum: [queued, running, succeeded, failed]}
        result: {type: [object, 'null'], description: The operation that starts the job says what it holds.}
        error: {anyOf: [{$ref: '#/components/schemas/text'}, {type: 'null'}]}
        created_at: {$ref: '#/components/schemas/time'}
        finished_at: {anyOf: [{$ref: '#/components/schemas/time'}, {type: 'null'}]}
