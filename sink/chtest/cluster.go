package chtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"trimset.dev/trimset/sink/engine"
)

// ClusterName is that of the cluster that StartCluster makes.
const ClusterName = "shards"

// StartCluster returns servers that are the shards of one cluster. Gateways connect to the first.
func StartCluster(tb testing.TB, shards int) []*Server {
	tb.Helper()
	dir := tb.TempDir()
	engines, err := startShards(dir, shards)
	var servers []*Server
	for i, e := range engines {
		s := &Server{tb: tb, dir: filepath.Join(dir, strconv.Itoa(i)), engine: e, cluster: ClusterName}
		tb.Cleanup(s.Kill)
		servers = append(servers, s)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return servers
}

// startShards starts engines in the folders 0, 1, … of dir. Several are a cluster.
func startShards(dir string, n int) (engines []*engine.Engine, err error) {
	folder := func(i int) string { return filepath.Join(dir, strconv.Itoa(i)) }
	var accesses []engine.Access
	for i := range n {
		if i > 0 {
			if err := shareLogin(folder(0), folder(i)); err != nil {
				return engines, err
			}
		}
		e, err := start(folder(i))
		if err != nil {
			return engines, err
		}
		engines, accesses = append(engines, e), append(accesses, e.Access())
	}
	for i := 0; n > 1 && i < n; i++ {
		engines[i].Close()
		if err := describeCluster(folder(i), accesses); err != nil {
			return engines, err
		}
		e, err := start(folder(i))
		if err != nil {
			return engines, err
		}
		engines[i] = e
	}
	return engines, nil
}

// shareLogin gives a new engine the passwords of one that runs. It will find the ports taken, and pick others.
func shareLogin(from, to string) error {
	const name = "access.json"
	login, err := os.ReadFile(filepath.Join(from, name))
	return errors.Join(err, configure(to, name, string(login)))
}

// describeCluster writes what the engine in dir reads at its next start.
func describeCluster(dir string, shards []engine.Access) error {
	var text strings.Builder
	for _, a := range shards {
		fmt.Fprintf(&text, "<shard><replica><host>%s</host><port>%d</port><user>trimset</user><password>%s</password></replica></shard>",
			engine.Host, a.NativePort, a.Password)
	}
	return configure(dir, "config.d/cluster.xml", fmt.Sprintf("<clickhouse><remote_servers><%s>%s</%[1]s></remote_servers></clickhouse>", ClusterName, &text))
}
