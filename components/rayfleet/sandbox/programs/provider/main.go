// Pulumi's Kubernetes provider, for machines that cannot download the published plugin.
// Upstream's main embeds a generated schema, of which serving resources needs only a small part.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"
)

type object = map[string]any

// The top-level inputs of the built-in kinds, which an import copies from the live object.
func schema() []byte {
	resources := object{}
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		inputs := object{}
		for i := range goType.NumField() {
			name, _, _ := strings.Cut(goType.Field(i).Tag.Get("json"), ",")
			if name != "" && name != "status" {
				inputs[name] = object{}
			}
		}
		token := fmt.Sprintf("kubernetes:%s/%s:%s", cmp.Or(kind.Group, "core"), kind.Version, kind.Kind)
		resources[token] = object{"inputProperties": inputs}
	}
	text, err := json.Marshal(object{"resources": resources})
	if err != nil {
		panic(err)
	}
	return text
}

func main() {
	provider.Serve("kubernetes", version.Version, schema(), []byte("{}"))
}
