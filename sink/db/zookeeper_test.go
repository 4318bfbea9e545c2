package db_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"trimset.dev/trimset/sink/chtest"
	"trimset.dev/trimset/sink/db"
)

var zooKeeperJar = flag.String("zookeeper", "", "path of zookeeper.jar, for the test of replicated tables")

// startZooKeeper returns the port of a server on loopback that ends with the test.
func startZooKeeper(t *testing.T) int {
	t.Helper()
	if _, err := os.Stat(*zooKeeperJar); err != nil {
		t.Skip("make faults runs this, where Debian's package zookeeper is installed")
	}
	ln, dir := listen(t), t.TempDir()
	addr := ln.Addr().(*net.TCPAddr)
	ln.Close()
	config := filepath.Join(dir, "zoo.cfg")
	text := fmt.Appendf(nil, "dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\nforceSync=no\n", dir, addr.Port)
	if err := os.WriteFile(config, text, 0o600); err != nil {
		t.Fatal(err)
	}
	server := osexec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", *zooKeeperJar, "org.apache.zookeeper.server.ZooKeeperServerMain", config)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // It was killed.
	chtest.Eventually(t, "ZooKeeper listens", func() bool {
		conn, err := net.Dial("tcp", addr.String())
		return err == nil && conn.Close() == nil
	})
	return addr.Port
}

// The embedded engine has no port for other replicas, so its replicated tables stay read-only.
func TestReplicatedTables(t *testing.T) {
	port := startZooKeeper(t)
	servers := chtest.StartCluster(t, 2)
	var replicas strings.Builder
	for _, s := range servers {
		fmt.Fprintf(&replicas, "<replica><host>127.0.0.1</host><port>%d</port><user>trimset</user><password>%s</password></replica>", s.Access().NativePort, s.Access().Password)
	}
	for _, s := range servers {
		s.Configure("config.d/cluster.xml", fmt.Sprintf(`<clickhouse><zookeeper><node><host>127.0.0.1</host><port>%d</port></node></zookeeper>
			<remote_servers><pair><shard><internal_replication>true</internal_replication>%s</shard></pair></remote_servers></clickhouse>`, port, &replicas))
	}
	d := openCluster(t, servers[0].DSN(), "pair")
	nodes, err := d.Nodes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// The second joins a replica whose tables have grown since their first migration.
	for i, n := range nodes {
		if err := d.CreateReplica(t.Context(), n, i == 0); err != nil {
			t.Fatalf("replica %d: %v", i+1, err)
		}
	}

	const columns = `SELECT groupArray(concat(table, '.', name, ' ', type)) FROM (
		SELECT * FROM system.columns WHERE (database, table) IN (SELECT database, name FROM system.tables WHERE engine LIKE ? AND database IN (?))
			AND table != 'schema_versions' ORDER BY table, name)`
	alone := chtest.DB(t)
	want := one[[]string](t, alone, columns, "%MergeTree", []string{alone.Name()})
	for i, s := range servers {
		replica := open(t, s.DSN())
		if got := one[[]string](t, replica, columns, "Replicated%", []string{"trimset", "trimset_local"}); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("the replicated tables of replica %d have the columns\n%v\nand one server has\n%v", i+1, got, want)
		}
		if n := one[uint64](t, replica, "SELECT count() FROM system.tables WHERE name = 'documents' AND engine_full LIKE '% replicated_deduplication_window = 10000%'"); n != 1 {
			t.Errorf("replica %d does not remember 10,000 tokens", i+1)
		}
	}
	if n := one[uint64](t, d, "SELECT toUInt64(min(total_replicas)) FROM system.replicas"); n != 2 {
		t.Errorf("a table has %d replicas", n)
	}
	for _, view := range db.Views {
		if n := one[uint64](t, d, "SELECT count() FROM "+view); n != 0 {
			t.Errorf("%s has %d rows", view, n)
		}
	}

	both := openCluster(t, dsnOf(servers[0], "clickhouse", "", nodes[0].Addr(), nodes[1].Addr()), "pair")
	if _, err := both.Swap(t.Context(), db.Document{Key: db.Key{Kind: "project"}}); !db.Unavailable(err) {
		t.Errorf("a write to read-only replicas got %v", err)
	}
}
