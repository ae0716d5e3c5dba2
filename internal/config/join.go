package config

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/zone"
)

// linger outlasts kubeadm's "cache 30", which may hold an answer of the sibling's from before the removal.
const linger = 30 * time.Second

// Settle completes c once it is known whether its server block has a kubernetes stanza, which
// is then sibling. It reports whether the two serve the same zone.
func (c *Config) Settle(sibling *Config) (beside bool, err error) {
	switch {
	case c.given["kubeconfig"] && c.given["endpoint"]:
		c.Warnings = append(c.Warnings, "endpoint has no effect with kubeconfig")
	case c.given["tls"] && !c.given["endpoint"]:
		c.Warnings = append(c.Warnings, "tls has no effect without endpoint")
	}
	if sibling != nil && !c.zonesGiven {
		c.Zones = sibling.Zones
	}
	if sibling != nil && slices.ContainsFunc(c.Forward(), func(z string) bool { return slices.Contains(sibling.Zones, z) }) {
		return true, c.inherit(sibling)
	}
	if !c.zonesGiven && (len(c.Forward()) == 0 || slices.Contains(c.Zones, ".")) {
		return false, errors.New("the server block's zone is not the cluster's; name that, as in: headless cluster.local in-addr.arpa ip6.arpa")
	}
	if sibling != nil && c.Isolate {
		c.Warnings = append(c.Warnings, "isolate does not cover the zones of the kubernetes stanza; give both the same zones")
	}
	return false, nil
}

func (c *Config) inherit(s *Config) error {
	if c.Isolate {
		// The sibling would give hidden Services away, by ExternalName, PTR or transfer. So it is
		// never asked, and this stanza has to publish all that it would.
		for _, name := range []string{"namespaces", "namespace_labels", "labels", "manifests", "noendpoints"} {
			if c.given[name] {
				return errors.New("with isolate, headless answers the whole zone, so " + name + " would change every name; set it on kubernetes, or run headless alone")
			}
		}
		c.Zones = unique(slices.Concat(c.Zones, s.Zones))
	}
	c.Foreign = s.Foreign
	c.Zones = slices.DeleteFunc(slices.Clone(c.Zones), func(z string) bool { return slices.Contains(s.Foreign, z) })
	if len(c.Forward()) == 0 {
		return errors.New("the only zone is a multicluster zone, which is left to kubernetes")
	}
	if !c.Isolate {
		// A reverse zone is the sibling's if it serves any part of it.
		c.Shared = slices.DeleteFunc(slices.Clone(c.Zones), func(z string) bool {
			return !slices.ContainsFunc(s.Zones, func(o string) bool { return o == z || (zone.IsReverse(z) && nested(z, o)) })
		})
		for _, name := range []string{"pods", "ignore"} {
			if c.given[name] {
				c.Warnings = append(c.Warnings, name+" concerns names that kubernetes answers; set it there")
			}
		}
		// With a selector of its own, a Service that is gone here may still be the sibling's.
		if !c.given["labels"] && !c.given["manifests"] {
			c.Linger = linger
		}
	}

	if !c.given["kubeconfig"] && !c.given["endpoint"] {
		own := c.API
		c.API = s.API
		c.API.QPS, c.API.Burst, c.API.MaxInflight = own.QPS, own.Burst, own.MaxInflight
	}
	take(c, "apiserver_qps", &c.API.QPS, s.API.QPS)
	take(c, "apiserver_burst", &c.API.Burst, s.API.Burst)
	take(c, "apiserver_max_inflight", &c.API.MaxInflight, s.API.MaxInflight)
	take(c, "startup_timeout", &c.StartupTimeout, s.StartupTimeout)
	take(c, "ttl", &c.Policy.TTL, s.Policy.TTL)
	take(c, "fallthrough", &c.Fall, s.Fall)
	if c.Isolate {
		take(c, "pods", &c.Pods, s.Pods)
	}
	c.PodNames, c.Zonal = c.PodNames || s.PodNames, c.Zonal || s.Zonal
	c.NoEndpoints, c.IgnoreEmpty = c.NoEndpoints || s.NoEndpoints, c.IgnoreEmpty || s.IgnoreEmpty

	// Filters only narrow: what the sibling hides is never published.
	c.Labels, c.NamespaceLabels = both(c.Labels, s.Labels), both(c.NamespaceLabels, s.NamespaceLabels)
	if c.Namespaces == nil {
		c.Namespaces = s.Namespaces
	} else if s.Namespaces != nil {
		c.Namespaces = slices.DeleteFunc(c.Namespaces, func(ns string) bool { return !slices.Contains(s.Namespaces, ns) })
	}
	return nil
}

func nested(a, b string) bool {
	down, _ := zone.Match([]string{a}, b)
	up, _ := zone.Match([]string{b}, a)
	return down == 0 || up == 0
}

func take[T any](c *Config, name string, field *T, theirs T) {
	if !c.given[name] {
		*field = theirs
	}
}

func both(a, b labels.Selector) labels.Selector {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	requirements, _ := b.Requirements()
	return a.Add(requirements...)
}
