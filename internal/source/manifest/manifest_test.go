package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
)

const (
	serviceA = "apiVersion: v1\nkind: Service\nmetadata:\n  name: a\nspec:\n  clusterIP: None\n"
	serviceB = `{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "b", "annotations": {"x": "\ud83d\ude00\/"}}, "spec": {"clusterIP": "None"}}`
)

func decode(content string) ([]Object, error) {
	return ServerKinds().Decode("f.yaml", strings.NewReader(content))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	yamlB := strings.Replace(serviceA, "name: a", "name: b", 1)
	jsonA, clean := strings.Replace(serviceB, `"b"`, `"a"`, 1), serviceA+"---\n"+yamlB
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean":           clean,
		"CRLF and BOM":    "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"joined with cat": "\ufeff" + serviceA + "\ufeff---\n" + yamlB,
		"UTF-16":          utf16,
		"Latin-1 comment": "# caf\xe9\n" + clean,
		"empty documents": "---\n# nothing\n---\n" + serviceA + "...\n---\n\n--- # b\n" + yamlB + "---\n",
		"other kinds":     "{apiVersion: apps/v1, kind: Deployment, spec: 7}\n---\n{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: c}}\n---\nresources: [a]\n---\n" + clean,
		"kubectl's List":  "apiVersion: v1\nitems:\n- " + strings.ReplaceAll(serviceA, "\n", "\n  ") + "\n- " + strings.ReplaceAll(yamlB, "\n", "\n  ") + "\nkind: List\n",
		"typed list":      `{"apiVersion":"v1","kind":"ServiceList","items":[{"metadata":{"name":"a"},"spec":{"clusterIP":"None"}},{"metadata":{"name":"b"},"spec":{"clusterIP":"None"}}]}`,
		"JSON stream":     "\t" + jsonA + "\n" + serviceB,
		"JSON array":      "[" + jsonA + "," + serviceB + "]",
		"anchors":         "kind: List\napiVersion: v1\nitems:\n- &a {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: None}}\n- {<<: *a, metadata: {name: b}}",
		"YAML 1.1":        serviceA + "  publishNotReadyAddresses: yes\n  selector: {1: 2024-01-01}\n---\n" + yamlB,
	} {
		objs, err := decode(content)
		got := ""
		for _, obj := range objs {
			got += obj.Value.GetName() + "=" + obj.Value.(*corev1.Service).Spec.ClusterIP + " "
		}
		if got != "a=None b=None " || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestBrokenFileNamesLineAndCause(t *testing.T) {
	for content, want := range map[string]string{
		serviceA + "\tports: []\n":                                   "f.yaml:7: found a tab character",
		serviceA + "  type: a\n  selector: {}\n ports: []\n  b: c\n": "f.yaml:9: did not find expected key",
		serviceA + "  ports:\n  - port: 1\n  - port: two\n":          "f.yaml:9: spec.ports.port: want a whole number, got string",
		serviceA + "  ports:\n  - port: 1\n    targetPort: [1]\n":    "f.yaml:9: ",
		serviceA + "  selector:\n    a: b\n    version: 1\n":         "f.yaml:9: spec.selector: want a string (put it in quotes), got number",
		serviceA + serviceA:                                          `f.yaml:7: mapping key "apiVersion" already defined at line 1`,
		serviceA + "---\napiVersion: v1\nkind: Service\n":            "f.yaml:8: the Service has no metadata.name",
		serviceA + "---\napiVersion: v1\nmetadata: {name: b}\n":      "f.yaml:8: the object has no kind",
		serviceA + "---\nhello\n":                                    "f.yaml:8: want a Kubernetes object",
		serviceA + "  selector: *none\n":                             "f.yaml:7: unknown anchor",
		serviceA + "  type: \x1b[2J\n":                               "f.yaml:7: control characters",
		"apiVersion: v1\nkind: EndpointSlice\n":                      `f.yaml:2: "EndpointSlice" of "v1" is unknown; want kind EndpointSlice, apiVersion discovery.k8s.io/v1`,
		"apiVersion: v1\nkind: service\n":                            `f.yaml:2: "service" of "v1" is unknown; want kind Service`,
		"apiVersion: v1\nkind: Endpoint\n":                           `f.yaml:2: "Endpoint" of "v1" is unknown; want kind Endpoints`,
		"kind: Ｌist.\nitems: []\n":                                   `f.yaml:1: "Ｌist." is unknown; want kind List`,
		"metadata:\n\tname: a\n":                                     "f.yaml:2: found character that cannot start any token; indent with spaces",
		"apiVersion:\u00a0v1\nkind: Service\n":                       "f.yaml:2: mapping values are not allowed in this context; this line or the one before has a no-break space",
		"{\n\"kind\": \"Service\",\n\"spec\": {\n":                   "f.yaml:3: the JSON ends too soon",
		"{\"kind\": \"Service\",\n\"spec\": {\n\"ports\": true}}":    "f.yaml:3: spec.ports: want a list, got bool",
		strings.Repeat("#", MaxFileSize+1):                           "f.yaml: over the limit of 16 MiB",
		strings.Repeat("[", 100_000):                                 "f.yaml:1: ",
		"kind: List\nitems: &a [*a]\n":                               "f.yaml:2: ",
	} {
		if _, err := decode(content); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.200q:\n got: %v\nwant: %s", content, err, want)
		}
	}
}

func TestUnknownFieldHasAPlace(t *testing.T) {
	objs, err := decode(strings.Replace(serviceA, "clusterIP", "clusterIp", 1))
	if err != nil || len(objs[0].Unknown) != 1 || objs[0].Place(objs[0].Unknown[0]) != "f.yaml:6" {
		t.Errorf("got %+v, %v", objs, err)
	}
}

func TestList(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, err := range []error{
		os.Mkdir(at("sub"), 0o700), os.Symlink("..", at("sub/loop")), os.Symlink("gone", at("dangling.yaml")),
		os.WriteFile(at("a.YAML"), nil, 0o600), os.WriteFile(at("sub/b.json"), nil, 0o600),
		os.WriteFile(at(".hidden.yaml"), nil, 0o600), os.WriteFile(at("notes.txt"), nil, 0o600), syscall.Mkfifo(at("pipe"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	files, err := List([]string{dir, at("a.YAML"), at("notes.txt")})
	got := ""
	for _, f := range files {
		got += strings.TrimPrefix(f.Path, dir)
	}
	if got != "/a.YAML/sub/b.json/notes.txt" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := List([]string{at("pipe")}); err == nil {
		t.Error("a pipe, which would block, was accepted")
	}
}
