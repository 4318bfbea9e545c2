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
