<!-- Written at each start of the engine: edits are lost. -->
<clickhouse>
  <profiles>
    <default>
      <!-- A look-up makes many small reads, and a hand-over to another thread costs more than each. -->
      <local_filesystem_read_method>pread</local_filesystem_read_method>
    </default>
    <starter>
      <readonly>0</readonly>
      <max_memory_usage>16777216</max_memory_usage>
      <max_threads>1</max_threads>
      <max_query_size>1024</max_query_size>
      <!-- How often the query that keeps the engine up wakes to report progress, in microseconds. -->
      <interactive_delay>10000000</interactive_delay>
      <constraints>
        <max_memory_usage><const/></max_memory_usage>
        <max_threads><const/></max_threads>
        <max_query_size><const/></max_query_size>
      </constraints>
    </starter>
    <analyst>
      <readonly>2</readonly>
    </analyst>
  </profiles>
  <quotas>
    <default/>
    <starter>
      <interval>
        <duration>2000000000</duration>
        <queries>4</queries>
      </interval>
    </starter>
  </quotas>
  <users>
    <!-- Runs the four start-up statements, which spend its whole quota. It cannot have a password. -->
    <default>
      <password/>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>starter</profile>
      <quota>starter</quota>
      <grants>
        <query>GRANT CREATE DATABASE ON trimset.*</query>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
      </grants>
    </default>
    <trimset>
      <password_sha256_hex>{{sha256 .Password}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
    </trimset>
    <analyst>
      <password_sha256_hex>{{sha256 .AnalystPassword}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>analyst</profile>
      <quota>default</quota>
      <default_database>trimset</default_database>
      <grants>
        <query>GRANT SELECT ON trimset.decisions</query>
        <query>GRANT SELECT ON trimset.labeled_decisions</query>
        <query>GRANT SELECT ON trimset.failed_calls</query>
        <query>GRANT SELECT ON trimset.outcomes</query>
        <query>GRANT SELECT ON trimset.questions</query>
        <query>GRANT SELECT ON trimset.policies</query>
        <query>GRANT SELECT ON trimset.drift_reports</query>
        <query>GRANT SELECT ON trimset.decisions_hourly</query>
      </grants>
    </analyst>
  </users>
</clickhouse>
