package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/headless-dns/headless/internal/text"
)

// Reader says which kinds to read, and makes an empty object of each. Other kinds are passed over.
type Reader map[schema.GroupKind]func() metav1.Object

// ServerKinds returns a Reader of the kinds that answers are made from.
func ServerKinds() Reader {
	return Reader{
		{Kind: "Service"}:   func() metav1.Object { return &corev1.Service{} },
		{Kind: "Endpoints"}: func() metav1.Object { return &corev1.Endpoints{} },
		{Kind: "Namespace"}: func() metav1.Object { return &corev1.Namespace{} },
		{Kind: "Pod"}:       func() metav1.Object { return &corev1.Pod{} },
		{Group: discoveryv1.GroupName, Kind: "EndpointSlice"}: func() metav1.Object { return &discoveryv1.EndpointSlice{} },
	}
}

// Object is a decoded object. Its namespace is as written, so it may be empty.
type Object struct {
	Value   metav1.Object
	Kind    string
	Unknown []string // fields that its type does not have

	path string
	node *yaml.Node
}

// Place returns "FILE:LINE" for a field such as "spec.ports[1].name", or for the nearest part of it that is written.
func (o Object) Place(field string) string {
	return text.Line(o.path) + ":" + strconv.Itoa(lineOf(o.node, field))
}

// Decode returns the objects in a file's content. An error names the path, the line and the cause.
func (r Reader) Decode(path string, in io.Reader) ([]Object, error) {
	data, err := readAll(path, in)
	if err != nil {
		return nil, err
	}
	d := decoder{kinds: r, path: path}
	if err := eachDocument(data, func(doc *yaml.Node) error { return d.add(doc, typeMeta{}) }); err != nil {
		return nil, errors.New(text.Line(path + ":" + text.Clip(err.Error(), 300)))
	}
	return d.objects, nil
}

type decoder struct {
	kinds   Reader
	path    string
	objects []Object
}

type typeMeta struct {
	APIVersion string    `yaml:"apiVersion"`
	Kind       string    `yaml:"kind"`
	Items      yaml.Node `yaml:"items"`
}

// add decodes a document. The items of a typed list, such as a ServiceList, take their type from it.
func (d *decoder) add(n *yaml.Node, inherited typeMeta) error {
	switch {
	case n.Tag == "!!null":
		return nil
	case n.Kind == yaml.SequenceNode:
		return d.addItems(n, inherited)
	case n.Kind != yaml.MappingNode:
		return lineError{n.Line, "want a Kubernetes object, with apiVersion and kind"}
	}
	var meta typeMeta
	if err := n.Decode(&meta); err != nil {
		return yamlError(err, n.Line)
	}
	meta.APIVersion, meta.Kind = cmp.Or(meta.APIVersion, inherited.APIVersion), cmp.Or(meta.Kind, inherited.Kind)
	if meta.Kind == "" {
		// A kustomization or a chart's values may lie among manifests; an object without a kind is a mistake.
		if child(n, "apiVersion") != nil && child(n, "metadata") != nil {
			return lineError{n.Line, "the object has no kind"}
		}
		return nil
	}
	if item, ok := strings.CutSuffix(meta.Kind, "List"); ok && meta.Items.Kind == yaml.SequenceNode {
		return d.addItems(&meta.Items, typeMeta{APIVersion: meta.APIVersion, Kind: item})
	}

	kind := schema.FromAPIVersionAndKind(meta.APIVersion, meta.Kind).GroupKind()
	for known, fresh := range d.kinds {
		if known == kind || (meta.APIVersion == "" && known.Kind == meta.Kind) {
			return d.addObject(n, meta.Kind, fresh)
		}
	}

	// The API server would refuse a misspelling. Passing it over as another kind would lose names without a word.
	meant := essence(meta.Kind)
	for known := range d.kinds {
		if essence(known.Kind) == meant && (kind.Group == "" || essence(kind.Group) == essence(known.Group)) {
			want := schema.GroupVersion{Group: known.Group, Version: "v1"}
			return lineError{lineOf(n, "kind"), fmt.Sprintf("%q of %q is unknown; want kind %s, apiVersion %s", meta.Kind, meta.APIVersion, known.Kind, want)}
		}
	}
	if meta.Items.Kind == yaml.SequenceNode && strings.HasSuffix(meant, "list") {
		return lineError{lineOf(n, "kind"), fmt.Sprintf("%q is unknown; want kind List", meta.Kind)}
	}
	return nil
}

// essence is what a name has in common with its misspellings: no letter case, width, punctuation or plural.
func essence(name string) string {
	letters := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(name)), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.TrimSuffix(strings.Join(letters, ""), "s")
}

func (d *decoder) addItems(list *yaml.Node, inherited typeMeta) error {
	for _, item := range list.Content {
		if err := d.add(item, inherited); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) addObject(n *yaml.Node, kind string, fresh func() metav1.Object) error {
	obj := fresh()
	unknown, err := unmarshal(n, obj)
	if err != nil {
		if _, placed := errors.AsType[lineError](err); placed {
			return err
		}
		return lineError{culprit(n, n, fresh).Line, describe(err)}
	}
	if obj.GetName() == "" {
		obj.SetName(obj.GetGenerateName() + d.suffix(n, obj))
	}
	if obj.GetName() == "" {
		return lineError{lineOf(n, "metadata"), "the " + kind + " has no metadata.name"}
	}
	d.objects = append(d.objects, Object{Value: obj, Kind: kind, Unknown: unknown, path: d.path, node: n})
	return nil
}

// suffix stands in for the random one that the API server adds to generateName.
func (d *decoder) suffix(n *yaml.Node, obj metav1.Object) string {
	if obj.GetGenerateName() == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d:%d", d.path, n.Line, len(d.objects))
}

// unmarshal goes by way of JSON, which is what the Kubernetes types define.
func unmarshal(n *yaml.Node, obj metav1.Object) (unknown []string, err error) {
	var tree map[string]any
	if err := n.Decode(&tree); err != nil {
		return nil, yamlError(err, n.Line)
	}
	data, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	strict, err := kjson.UnmarshalStrict(data, obj, kjson.DisallowUnknownFields)
	for _, e := range strict {
		if field, ok := errors.AsType[kjson.FieldError](e); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, err
}

// culprit finds the value at or below n that keeps root from decoding. JSON errors have no
// list index and sometimes no field, so it cuts children away by halves while the fault stays.
func culprit(root, n *yaml.Node, fresh func() metav1.Object) *yaml.Node {
	fails := func(content []*yaml.Node) bool {
		n.Content = content
		_, err := unmarshal(root, fresh())
		return err != nil
	}
	width, rest := 1, n.Content
	if n.Kind == yaml.MappingNode {
		width = 2
	}
	if len(rest) == 0 || fails(nil) {
		return n
	}
	for len(rest) > width {
		if half := len(rest) / width / 2 * width; fails(rest[:half]) {
			rest = rest[:half]
		} else {
			rest = rest[half:]
		}
	}
	n.Content = rest
	return culprit(root, rest[width-1], fresh)
}

func describe(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	want := "a whole number"
	switch mismatch.Type.Kind() {
	case reflect.String:
		want = "a string (put it in quotes)"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Map, reflect.Struct:
		want = "a mapping"
	default:
	}
	return fmt.Sprintf("%s: want %s, got %s", strings.NewReplacer("ObjectMeta.", "", "TypeMeta.", "").Replace(mismatch.Field), want, mismatch.Value)
}

func lineOf(n *yaml.Node, field string) int {
	for _, step := range strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		next := child(n, step)
		if next == nil {
			break
		}
		n = next
	}
	return n.Line
}

// child returns the value of a mapping's key, or a list's item by its index.
func child(n *yaml.Node, step string) *yaml.Node {
	if i, err := strconv.Atoi(step); err == nil && n.Kind == yaml.SequenceNode && i >= 0 && i < len(n.Content) {
		return n.Content[i]
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == step {
			return n.Content[i+1]
		}
	}
	return nil
}
