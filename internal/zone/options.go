// Package zone turns a cluster into DNS names and records, rotates them, and fits them into replies.
package zone

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/cluster"
)

// PodMode says how names under pod.ZONE are answered.
type PodMode string

// The values of the pods option.
const (
	PodsDisabled PodMode = "disabled"
	PodsInsecure PodMode = "insecure"
	PodsVerified PodMode = "verified"
)

// Options say what an Index publishes.
type Options struct {
	// Zones are lower-case and fully qualified. PTR targets use the first forward one.
	Zones []string
	// Shared are the Zones in which a sibling answers all but the names of headless Services.
	Shared []string
	// Foreign are zones below Zones that are never answered.
	Foreign []string
	// Linger is how long a removed name in a Shared zone is still answered here. The sibling
	// may hear of the removal later, and its stale answer would be cached.
	Linger time.Duration

	Policy      Policy
	NegativeTTL uint32

	Namespaces      []string        // nil: all
	NamespaceLabels labels.Selector // nil: all
	Labels          labels.Selector // nil: all. The source applies it to Services and slices.

	Pods        PodMode
	PodNames    bool
	SinglePTR   bool
	Zonal       bool
	NoEndpoints bool
	IgnoreEmpty bool

	Isolate bool
	Trusted []string // namespaces that see every Service

	Local []netip.Addr // this server's addresses, for NS records
}

// Needs returns the kinds that must be watched.
func (o *Options) Needs() cluster.Kind {
	kinds := cluster.Services | cluster.Namespaces
	if !o.NoEndpoints {
		kinds |= cluster.Slices
	}
	if o.Isolate || o.Pods == PodsVerified {
		kinds |= cluster.Pods
	}
	return kinds
}

// Forward returns the Zones that are not reverse zones.
func (o *Options) Forward() []string { return slices.DeleteFunc(slices.Clone(o.Zones), IsReverse) }

// IsReverse reports whether a lower-case name is at or under in-addr.arpa or ip6.arpa.
func IsReverse(name string) bool {
	if !strings.HasSuffix(name, ".arpa.") {
		return false
	}
	_, v4 := below(name, arpa4)
	_, v6 := below(name, arpa6)
	return v4 || v6
}
