package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headless-dns/headless/internal/config"
	"github.com/headless-dns/headless/internal/diagnose"
)

// usualConfigMaps hold the Corefile of the kustomize base, and of kubeadm.
var usualConfigMaps = []string{"kube-system/headless-dns", "kube-system/coredns"}

// settingsFlags say where the server's Corefile is.
type settingsFlags struct{ corefile, configMap string }

func (s *settingsFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.corefile, "corefile", "", "Read the server's settings from this file")
	cmd.Flags().StringVar(&s.configMap, "configmap", "", "Read them from this NAMESPACE/NAME (default "+strings.Join(usualConfigMaps, ", then ")+")")
	cmd.MarkFlagsMutuallyExclusive("corefile", "configmap")
}

func defaultSettings() *config.Config {
	return config.Default("cluster.local.", "in-addr.arpa.", "ip6.arpa.")
}

func (a *app) client() (kubernetes.Interface, error) {
	loader := a.kube.ToRawKubeConfigLoader()
	// With no configuration at all, kubectl's loader would try localhost:8080.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *a.kube.APIServer == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, clientcmd.ErrEmptyConfig
	}
	cfg, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	cfg.WarningHandler = rest.NoWarnings{}
	return kubernetes.NewForConfig(cfg)
}

// namespace is the one of the flag or the context. Manifests can be checked without either.
func (a *app) namespace() string {
	if name, _, err := a.kube.ToRawKubeConfigLoader().Namespace(); err == nil {
		return name
	}
	return metav1.NamespaceDefault
}

// loader connects to the cluster and reads the server's settings.
func (a *app) loader(ctx context.Context) (diagnose.Loader, error) {
	client, err := a.client()
	if err != nil {
		return diagnose.Loader{}, err
	}
	cfg, err := a.readSettings(ctx, client)
	return diagnose.Loader{World: &diagnose.World{Config: cfg}, Client: client}, err
}

// readSettings assumes the defaults if no Corefile was named and the usual ones cannot be read.
func (a *app) readSettings(ctx context.Context, client kubernetes.Interface) (*config.Config, error) {
	if a.settings.corefile != "" {
		return readCorefile(a.settings.corefile)
	}
	candidates := usualConfigMaps
	if a.settings.configMap != "" {
		candidates = []string{a.settings.configMap}
	}
	for _, candidate := range candidates {
		namespace, name, ok := strings.Cut(candidate, "/")
		if !ok {
			return nil, fmt.Errorf("--configmap %q: want NAMESPACE/NAME", candidate)
		}
		found, err := client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			return config.FromCorefile("ConfigMap "+candidate, strings.NewReader(found.Data["Corefile"]))
		}
		if a.settings.configMap != "" || (!apierrors.IsNotFound(err) && !apierrors.IsForbidden(err)) {
			return nil, err
		}
	}
	a.assumed = true
	return defaultSettings(), nil
}

func readCorefile(path string) (*config.Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return config.FromCorefile(path, file)
}

// caveat says that a filter in a Corefile that could not be read may be the cause.
func (a *app) caveat() {
	if a.assumed {
		a.warn("the server's Corefile could not be read, so default settings are assumed; see --corefile")
	}
}
