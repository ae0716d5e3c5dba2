package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, with); err != nil {
		panic(err) // only a misspelt flag
	}
}

func offer(words []string, prefix string) ([]string, cobra.ShellCompDirective) {
	slices.Sort(words)
	return slices.DeleteFunc(words, func(w string) bool { return !strings.HasPrefix(w, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

// completeNames offers headless Services and their pods' names. What cannot be listed is not offered.
func (a *app) completeNames(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	client, err := a.client()
	if err != nil || len(args) > 0 {
		return offer(nil, prefix)
	}
	var words []string
	if services, err := client.CoreV1().Services(a.namespace()).List(cmd.Context(), metav1.ListOptions{}); err == nil {
		for _, svc := range services.Items {
			if svc.Spec.ClusterIP == corev1.ClusterIPNone {
				words = append(words, svc.Name)
			}
		}
	}
	if pods, err := client.CoreV1().Pods(a.namespace()).List(cmd.Context(), metav1.ListOptions{}); err == nil {
		for _, pod := range pods.Items {
			if pod.Spec.Hostname != "" && pod.Spec.Subdomain != "" {
				words = append(words, pod.Spec.Hostname+"."+pod.Spec.Subdomain)
			}
		}
	}
	return offer(words, prefix)
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var words []string
	if client, err := a.client(); err == nil {
		if namespaces, err := client.CoreV1().Namespaces().List(cmd.Context(), metav1.ListOptions{}); err == nil {
			for _, ns := range namespaces.Items {
				words = append(words, ns.Name)
			}
		}
	}
	return offer(words, prefix)
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	raw, _ := a.kube.ToRawKubeConfigLoader().RawConfig() // a broken file offers nothing
	return offer(slices.Collect(maps.Keys(raw.Contexts)), prefix)
}
