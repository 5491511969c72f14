// Karpenter's controllers over a simulated EC2, which sandbox/karpenter.py describes.
package main

import (
	"context"
	"os"
	"time"

	"github.com/awslabs/operatorpkg/reconciler"
	"github.com/awslabs/operatorpkg/singleton"
	"github.com/samber/lo"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator"
)

func main() {
	// Karpenter's flags name ports only, so it would listen on every interface.
	ctrl.NewManager = func(config *rest.Config, options manager.Options) (manager.Manager, error) {
		options.Metrics.BindAddress = os.Getenv("METRICS_ADDRESS")
		options.HealthProbeBindAddress = "0"
		return manager.New(config, options)
	}
	ctx, op := operator.NewOperator()
	kube := op.GetClient()
	cloud := newCloud(kube, op.InstanceTypeStore, lo.Must(os.ReadFile(os.Getenv("REGION_FILE"))))
	overlaid := overlay.Decorate(cloud, kube, op.InstanceTypeStore)
	lapse := timeLapse{shorten: func(wait time.Duration) time.Duration {
		return wait / time.Duration(cloud.settings(ctx).timeLapse)
	}}
	all := controllers.NewControllers(ctx, op.Manager, lapse, kube, op.EventRecorder,
		overlaid, cloud, state.NewCluster(lapse, kube, overlaid), op.InstanceTypeStore)
	for index, one := range all {
		if polling, ok := one.(*disruption.Controller); ok {
			all[index] = shortPolls{polling, lapse}
		}
	}
	op.WithControllers(ctx, append(all, &nodeClasses{cloud}, &boot{cloud})...).Start(ctx)
}

// timeLapse shortens the 15 s for which Karpenter holds a decision to remove a node.
type timeLapse struct {
	clock.RealClock
	shorten func(time.Duration) time.Duration
}

func (t timeLapse) After(wait time.Duration) <-chan time.Time {
	return time.After(t.shorten(wait))
}

// shortPolls shortens the 10 s between Karpenter's searches for nodes to remove.
type shortPolls struct {
	*disruption.Controller
	lapse timeLapse
}

func (s shortPolls) Reconcile(ctx context.Context) (reconciler.Result, error) {
	result, err := s.Controller.Reconcile(ctx)
	if result.RequeueAfter > time.Second {
		result.RequeueAfter = s.lapse.shorten(result.RequeueAfter)
	}
	return result, err
}

func (s shortPolls) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named(s.Name()).
		WatchesRawSource(singleton.Source()).Complete(singleton.AsReconciler(s))
}
