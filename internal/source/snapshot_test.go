package source

import (
	"bytes"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/headless-dns/headless/internal/cluster"
)

// version1 must open, whole, in every release. Do not edit it.
func version1(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/version1.snapshot")
	must(t, err)
	return data
}

func TestVersion1Opens(t *testing.T) {
	data := version1(t)
	file, err := verifySnapshot(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	got, err := file.objects()
	must(t, err)

	key := func(name string) cluster.Key { return cluster.Key{Namespace: "ns", Name: name} }
	addr := netip.MustParseAddr
	want := cluster.Objects{
		Namespaces: []*cluster.Namespace{{Key: cluster.Key{Name: "ns"}, Labels: map[string]string{"team": "blue"}}},
		Services: []*cluster.Service{
			{Key: key("web"), UID: "u1", Headless: true, Annotations: map[string]string{"headless.dns/ttl": "9"}},
			{Key: key("vip"), ClusterIPs: []netip.Addr{addr("10.96.0.7"), addr("fd00::7")}, Ports: []cluster.Port{{Name: "http", Protocol: "tcp", Number: 80}}},
			{Key: key("ext"), ExternalName: "example.org."},
		},
		Slices: []*cluster.Slice{
			{Key: key("web-a"), Service: "web", OwnerUID: "u1", Ports: []cluster.Port{{Protocol: "udp"}}, Endpoints: []cluster.Endpoint{
				{Addr: addr("10.0.0.1"), Hostname: "web-0", Pod: "web-0", Zone: "east", Ready: true}, {Addr: addr("10.0.0.2")},
			}},
			{Key: key("named"), FQDN: true},
		},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); diff != "" {
		t.Error(diff)
	}

	var again bytes.Buffer
	must(t, encodeSnapshot(&again, file.snapshotHeader, got))
	if !bytes.Equal(again.Bytes(), data) {
		t.Errorf("the format has changed, but not its version:\n%s", again.Bytes())
	}
}

func TestDamageIsNoticed(t *testing.T) {
	data := version1(t)
	for at := range data {
		flipped := bytes.Clone(data)
		flipped[at] ^= 1
		for _, damaged := range [][]byte{data[:at], flipped} {
			if _, err := verifySnapshot(bytes.NewReader(damaged), int64(len(damaged))); err == nil {
				t.Fatalf("damage at byte %d passed", at)
			}
		}
	}
	newer := bytes.Replace(data, []byte(`"version":1`), []byte(`"version":2`), 1)
	if _, err := verifySnapshot(bytes.NewReader(newer), int64(len(newer))); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}
