package main

import (
	"context"
	"time"

	aws "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpenter "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// boot registers an instance's Node once its boot time is over, as its kubelet would.
type boot struct{ *cloud }

func (b *boot) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named("simulated.boot").
		For(&karpenter.NodeClaim{}).Complete(reconcile.AsReconciler(b.kube, b))
}

func (b *boot) Reconcile(ctx context.Context, claim *karpenter.NodeClaim) (reconcile.Result, error) {
	if claim.Status.ProviderID == "" || claim.Status.NodeName != "" || claim.DeletionTimestamp != nil {
		return reconcile.Result{}, nil
	}
	if due, _ := time.Parse(time.RFC3339Nano, claim.Annotations[bootsAt]); time.Now().Before(due) {
		return reconcile.Result{RequeueAfter: time.Until(due) + time.Millisecond}, nil
	}
	node := &core.Node{
		ObjectMeta: meta.ObjectMeta{
			Name:   claim.Name,
			Labels: lo.Assign(claim.Labels, map[string]string{core.LabelHostname: claim.Name}),
		},
		Spec:   core.NodeSpec{ProviderID: claim.Status.ProviderID, Taints: []core.Taint{karpenter.UnregisteredNoExecuteTaint}},
		Status: core.NodeStatus{Capacity: claim.Status.Capacity, Allocatable: claim.Status.Allocatable},
	}
	// So that a claim which is deleted at this moment leaves no Node.
	lo.Must0(controllerutil.SetOwnerReference(claim, node, b.kube.Scheme()))
	return reconcile.Result{}, client.IgnoreAlreadyExists(b.kube.Create(ctx, node))
}

// nodeClasses finds every EC2NodeClass ready. Like the AWS provider, it holds a deleted one until
// its instances are gone.
type nodeClasses struct{ *cloud }

func (n *nodeClasses) Register(_ context.Context, m manager.Manager) error {
	return ctrl.NewControllerManagedBy(m).Named("simulated.nodeclass").
		For(&aws.EC2NodeClass{}).Complete(reconcile.AsReconciler(n.kube, n))
}

func (n *nodeClasses) Reconcile(ctx context.Context, class *aws.EC2NodeClass) (reconcile.Result, error) {
	if class.DeletionTimestamp != nil {
		return n.release(ctx, class)
	}
	before := class.DeepCopy()
	if controllerutil.AddFinalizer(class, aws.TerminationFinalizer) {
		return reconcile.Result{}, n.kube.Patch(ctx, class, client.MergeFrom(before))
	}
	class.Status.Subnets = n.region.Subnets
	class.Status.CapacityReservations = n.reservations(ctx, class)
	for _, condition := range class.StatusConditions().List() {
		if condition.Type != status.ConditionReady {
			class.StatusConditions().SetTrue(condition.Type)
		}
	}
	// A reservation may be added to the settings later.
	again := reconcile.Result{RequeueAfter: 10 * time.Second}
	if equality.Semantic.DeepEqual(before.Status, class.Status) {
		return again, nil
	}
	return again, n.kube.Status().Patch(ctx, class, client.MergeFrom(before))
}

func (n *nodeClasses) release(ctx context.Context, class *aws.EC2NodeClass) (reconcile.Result, error) {
	claims, err := n.List(ctx)
	uses := func(claim *karpenter.NodeClaim) bool { return claim.Spec.NodeClassRef.Name == class.Name }
	if err != nil || lo.SomeBy(claims, uses) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	before := class.DeepCopy()
	controllerutil.RemoveFinalizer(class, aws.TerminationFinalizer)
	return reconcile.Result{}, client.IgnoreNotFound(n.kube.Patch(ctx, class, client.MergeFrom(before)))
}
