package source

import (
	"bytes"
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/headless-dns/headless/internal/fixture"
)

// A list that was cut short must fail: taken as whole, it would delete the rest.
func TestDecodeListIsWholeOrFails(t *testing.T) {
	list := &corev1.ServiceList{
		ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "more"},
		Items:    []corev1.Service{*fixture.Service("ns/a", "None", ""), *fixture.Service("ns/b", "None", "h:1")},
	}
	var proto bytes.Buffer
	must(t, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(list, &proto))
	plain, err := json.Marshal(list)
	must(t, err)

	for _, body := range [][]byte{proto.Bytes(), plain} {
		for size := range len(body) + 1 {
			var meta metav1.ListMeta
			names := ""
			err := decodeList(bytes.NewReader(body[:size]), &meta, func(svc *corev1.Service) { names += svc.Name })
			whole := names == "ab" && meta.ResourceVersion == "7" && meta.Continue == "more"
			if (err == nil && !whole) || (err != nil && size == len(body)) {
				t.Fatalf("%d of %d bytes: got %q, %v", size, len(body), names, err)
			}
		}
	}
	for _, body := range []string{"<html>", `{"status": "ok"}`} {
		if decodeList(bytes.NewReader([]byte(body)), &metav1.ListMeta{}, func(*corev1.Service) {}) == nil {
			t.Errorf("%s passed for an empty list", body)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
