paths:
  /v1/admin/jobs/{id}:
    get:
      operationId: getJob
      summary: Read a job
      x-scope: admin
      parameters: [{name: id, in: path, required: true, schema: $count}]
      responses:
        '200': {description: The job., json: $Job}
        '404': $responses/NotFound
  /v1/admin/jobs/{id}/cancel:
    post:
      operationId: cancelJob
      summary: Cancel a job that is queued or running
      x-scope: admin
      parameters: [{name: id, in: path, required: true, schema: $count}]
      responses:
        '200': {description: 'The job, failed. Its error says what it leaves.', json: $Job}
        '404': $responses/NotFound
        '409': $responses/Conflict

components:
  responses:
    Accepted: {description: A job has started. Poll its Location., json: $Job, headers: {Location: $headers/Location}}
  schemas:
    Job:
      members:
        job_id: $count
        kind: $text
        status: {enum: [queued, running, succeeded, failed]}
        result: {type: [object, 'null'], description: The operation that starts the job says what it holds.}
        error: $text|null
        created_at: $time
        finished_at: $time|null
