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
      <!-- A view evaluates these filters with the rights of its definer. No constraint binds a subquery, hence trimset_views. -->
      <constraints><additional_table_filters><const/></additional_table_filters></constraints>
    </analyst>
    <reader>
      <readonly>2</readonly>
    </reader>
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
      <access_management>1</access_management>
    </trimset>
    <trimset_views>
      <password_sha256_hex>{{sha256 .Password}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
      <grants>
        <query>GRANT SELECT ON trimset.*</query>
        <query>REVOKE SELECT ON trimset.raw_states</query>
        <query>REVOKE SELECT ON trimset.audit_entries</query>
      </grants>
    </trimset_views>
    <analyst>
      <password_sha256_hex>{{sha256 .AnalystPassword}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>analyst</profile>
      <quota>default</quota>
      <default_database>trimset</default_database>
      <grants>
        {{- range views}}
        <query>GRANT SELECT ON trimset.{{.}}</query>
        {{- end}}
      </grants>
    </analyst>
    <!-- Runs the queries of /sql. The gateway begins each query's id with that of the key's project. -->
    <trimset_reader>
      <password_sha256_hex>{{sha256 .Password}}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>reader</profile>
      <quota>default</quota>
      <grants>
        {{- range views}}
        <query>GRANT SELECT ON trimset.{{.}}</query>
        {{- end}}
        <query>GRANT SELECT ON information_schema.*</query>
        <query>GRANT SELECT ON INFORMATION_SCHEMA.*</query>
        <query>GRANT SELECT ON system.parts</query>
      </grants>
      <databases>
        <trimset>
          {{- range views}}
          <{{.}}><filter>project_id = toUUIDOrZero(substring(initialQueryID(), 1, 36))</filter></{{.}}>
          {{- end}}
        </trimset>
      </databases>
    </trimset_reader>
  </users>
</clickhouse>
