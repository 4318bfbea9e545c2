//go:build dist

package packaging_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-json"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"trimset.dev/trimset/bench/rig"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/engine"
)

// kubernetes is the module that holds the API's schemas. It is read, and never compiled.
const kubernetes = "k8s.io/kubernetes@v1.31.0"

func TestComposeFileFitsItsSchema(t *testing.T) {
	run(t, "..", "docker-compose", "config", "--quiet")
}

// kubernetesSchemas returns them as strict as the API server is, which refuses unknown fields.
func kubernetesSchemas(t *testing.T) *jsonschema.Compiler {
	t.Helper()
	var module struct{ Dir string }
	check(t, json.Unmarshal([]byte(run(t, t.TempDir(), "go", "mod", "download", "-json", kubernetes)), &module))
	var spec struct{ Definitions map[string]any }
	check(t, json.Unmarshal(read(t, filepath.Join(module.Dir, "api/openapi-spec/swagger.json")), &spec))
	for _, definition := range spec.Definitions {
		if d := definition.(map[string]any); d["properties"] != nil {
			d["additionalProperties"] = false
		}
	}
	compiler := jsonschema.NewCompiler()
	check(t, compiler.AddResource("urn:kubernetes", map[string]any{"definitions": spec.Definitions}))
	return compiler
}

func TestKubernetesManifestsFitTheirSchemas(t *testing.T) {
	schemas := kubernetesSchemas(t)
	validate := func(text []byte) (failures error) {
		for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var object map[string]any
			err := documents.Decode(&object)
			if errors.Is(err, io.EOF) {
				return failures
			}
			check(t, err)
			group := object["apiVersion"].(string)
			if group == "v1" {
				group = "core/v1"
			}
			schema, err := schemas.Compile("urn:kubernetes#/definitions/io.k8s.api." + strings.Replace(group, "/", ".", 1) + "." + object["kind"].(string))
			check(t, err)
			failures = errors.Join(failures, schema.Validate(object))
		}
	}
	manifests := read(t, "../kubernetes.yaml")
	check(t, validate(manifests))
	if validate(bytes.Replace(manifests, []byte("preStop:"), []byte("prestop:"), 1)) == nil {
		t.Error("a misspelt field passes")
	}
}

// aPodsSettingsStartAGateway gives the manifest's variables to a second gateway, whose server is the engine of the first.
func aPodsSettingsStartAGateway(t *testing.T, first *rig.Gateway) {
	t.Helper()
	access, err := engine.ReadAccess(filepath.Join(first.DataDir, "engine"))
	check(t, err)
	secrets := t.TempDir()
	for name, value := range map[string]string{
		"dsn": access.DSN(db.DefaultName), "secret": string(read(t, filepath.Join(first.DataDir, "secret"))), "admin-key": first.AdminKey,
	} {
		check(t, os.WriteFile(filepath.Join(secrets, name), []byte(value), 0o440))
	}
	template := &rig.Gateway{Config: first.Config, AdminKey: first.AdminKey, ProxyKey: first.ProxyKey}
	local := strings.NewReplacer("/etc/trimset", secrets, "http://model:8000", first.Upstream)
	for _, m := range regexp.MustCompile(`name: (TRIMSET_\w+), value: "?([^" ]+)`).FindAllStringSubmatch(string(read(t, "../kubernetes.yaml")), -1) {
		template.Env = append(template.Env, m[1]+"="+local.Replace(m[2]))
	}
	pod, err := template.Join(t.Context(), t.TempDir())
	check(t, err)
	defer pod.Close()
	_, err = rig.Get[any](t.Context(), pod, "/v1/admin/policies")
	check(t, err)
}
