package headless

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/kubernetes"
	"github.com/coredns/coredns/request"
	"github.com/miekg/dns"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/config"
	"github.com/headless-dns/headless/internal/zone"
)

// readSibling returns the settings of the block's kubernetes plugin, if any, and what follows it in the chain.
func readSibling(h plugin.Handler) (*config.Config, plugin.Handler, error) {
	if h == nil {
		return nil, nil, nil
	}
	k, ok := h.(*kubernetes.Kubernetes)
	if !ok {
		return nil, nil, fmt.Errorf("the kubernetes plugin of this build is a %T, whose settings cannot be read; run headless alone", h)
	}
	c := config.Default(k.Zones...)
	c.Fall, c.Policy.TTL = k.Fall, k.MinTTL(request.Request{})
	c.Namespaces = slices.Sorted(maps.Keys(k.Namespaces))
	c.API.Cert, c.API.Key, c.API.CA = k.APIClientCert, k.APIClientKey, k.APICertAuth
	if len(k.APIServerList) > 0 {
		c.API.Endpoint = k.APIServerList[0]
	}

	p := &private{root: reflect.ValueOf(k)}
	if k.ClientConfig != nil {
		c.API.Kubeconfig = k.ClientConfig.ConfigAccess().GetExplicitFile()
		c.API.Context = peek[string](p, "ClientConfig.overrides.CurrentContext")
	}
	c.API.QPS, c.API.Burst, c.API.MaxInflight = peek[float32](p, "apiQPS"), peek[int](p, "apiBurst"), peek[int](p, "apiMaxInflight")
	c.StartupTimeout = peek[time.Duration](p, "startupTimeout")
	c.Pods, c.PodNames = zone.PodMode(peek[string](p, "podMode")), peek[bool](p, "endpointNameMode")
	c.NoEndpoints, c.IgnoreEmpty = !peek[bool](p, "opts.initEndpointsCache"), peek[bool](p, "opts.ignoreEmptyService")
	c.Zonal, c.Foreign = peek[bool](p, "opts.zonal"), peek[[]string](p, "opts.multiclusterZones")
	c.Labels, c.NamespaceLabels = p.selector("opts.labelSelector"), p.selector("opts.namespaceLabelSelector")
	if p.err != nil {
		// Guessing could publish what the operator hid.
		return nil, nil, fmt.Errorf("the kubernetes plugin's settings cannot be read in this version of CoreDNS; run headless alone: %w", p.err)
	}

	return c, plugin.HandlerFunc(func(ctx context.Context, w dns.ResponseWriter, r *dns.Msg) (int, error) {
		return plugin.NextOrFailure(pluginName, k.Next, ctx, w, r)
	}), nil
}

// private reads the unexported settings of another plugin, which CoreDNS offers no other way to learn.
type private struct {
	root reflect.Value
	err  error
}

// peek returns the field at a dotted path. If it is not there with type T, it sets p.err.
func peek[T any](p *private, path string) (value T) {
	v := p.root
	for name := range strings.SplitSeq(path, ".") {
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		if v.Kind() != reflect.Struct {
			v = reflect.Value{}
			break
		}
		v = v.FieldByName(name)
	}
	if !v.CanAddr() || v.Type() != reflect.TypeFor[T]() {
		p.err = fmt.Errorf("no field %s of type %T", path, value)
		return value
	}
	return *(*T)(v.Addr().UnsafePointer())
}

func (p *private) selector(path string) labels.Selector {
	written := peek[*metav1.LabelSelector](p, path)
	if written == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		p.err = err
	}
	return selector
}
