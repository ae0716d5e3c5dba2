package source

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth provider that the kubernetes plugin has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// client-go notices a silent network after 45 s and gives a dial 30 s. With these, and the
// reflectors' backoff, changes flow again within 5 s of the end of a cut.
const (
	pingAfter        = time.Second
	pingTimeout      = 2 * time.Second
	dialTimeout      = 2 * time.Second
	handshakeTimeout = 2500 * time.Millisecond
)

// API says how to reach an API server. Its zero value uses the pod's own credentials.
type API struct {
	Kubeconfig, Context     string
	Endpoint, Cert, Key, CA string
	QPS                     float32
	Burst, MaxInflight      int
}

func (a API) config() (config *rest.Config, err error) {
	switch {
	case a.Kubeconfig != "":
		var file clientcmd.ClientConfigLoadingRules
		file.ExplicitPath = a.Kubeconfig
		// The deferred loader would quietly use the pod's credentials in place of an empty file.
		raw, err := file.Load()
		if err == nil {
			config, err = clientcmd.NewNonInteractiveClientConfig(*raw, a.Context, &clientcmd.ConfigOverrides{}, &file).ClientConfig()
		}
		if err != nil {
			return nil, fmt.Errorf("kubeconfig %s: %w", a.Kubeconfig, err)
		}
	case a.Endpoint != "":
		config = &rest.Config{Host: a.Endpoint, TLSClientConfig: rest.TLSClientConfig{CertFile: a.Cert, KeyFile: a.Key, CAFile: a.CA}}
	default:
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, fmt.Errorf("no cluster to read: outside a pod, set kubeconfig, endpoint or manifests (%w)", err)
		}
	}
	config.QPS, config.Burst, config.UserAgent = a.QPS, a.Burst, "coredns-headless"
	return config, nil
}

// fingerprint identifies a cluster without asking it. The address alone does not: in most clusters it is 10.96.0.1.
func fingerprint(config *rest.Config) (string, error) {
	ca := config.CAData
	if len(ca) == 0 && config.CAFile != "" {
		var err error
		if ca, err = os.ReadFile(config.CAFile); err != nil {
			return "", fmt.Errorf("the API server's certificate authority: %w", err)
		}
	}
	return fmt.Sprintf("%s ca:%x", displayName(config), sha256.Sum256(ca)), nil
}

// displayName is the server's address without any password in it.
func displayName(config *rest.Config) string {
	if u, err := url.Parse(config.Host); err == nil && u.Host != "" {
		return u.Redacted()
	}
	return config.Host
}

// connection is a RoundTripper that starts afresh after a failure, and so picks up renewed credentials.
type connection struct {
	api      API
	host     string
	inflight chan struct{} // nil: no limit

	mu      sync.Mutex
	current *transport
}

// faultKey marks an *error in a request's context that receives the network's error, which client-go may swallow.
type faultKey struct{}

type transport struct {
	http.RoundTripper // base, with credentials
	base              *http.Transport
}

func (c *connection) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.inflight != nil {
		select {
		case c.inflight <- struct{}{}:
			defer func() { <-c.inflight }()
		case <-req.Context().Done():
			return nil, req.Context().Err()
		}
	}
	t, err := c.transport()
	if err != nil {
		return nil, err
	}
	resp, err := t.RoundTrip(req)
	if fault, ok := req.Context().Value(faultKey{}).(*error); ok {
		*fault = err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if (err != nil || resp.StatusCode == http.StatusUnauthorized) && c.current == t {
		c.current = nil
		t.base.CloseIdleConnections()
	}
	return resp, err
}

func (c *connection) transport() (*transport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		return c.current, nil
	}
	config, err := c.api.config()
	if err != nil {
		return nil, err
	}
	if config.Host != c.host {
		return nil, fmt.Errorf("kubeconfig %s names another server now; reload to use it", c.api.Kubeconfig)
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: pingAfter, Interval: time.Second, Count: 2}}
	base := &http.Transport{
		Proxy: config.Proxy, DialContext: dialer.DialContext, IdleConnTimeout: 30 * time.Second,
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: handshakeTimeout, DisableCompression: config.DisableCompression,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
	if base.Proxy == nil {
		base.Proxy = utilnet.NewProxierWithNoProxyCIDR(http.ProxyFromEnvironment)
	}
	wrapped, err := rest.HTTPWrappersForConfig(config, base)
	if err != nil {
		return nil, err
	}
	c.current = &transport{wrapped, base}
	return c.current, nil
}

func (c *connection) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		c.current.base.CloseIdleConnections()
	}
}
