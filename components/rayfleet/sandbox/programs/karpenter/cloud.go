package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	aws "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpenter "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

const (
	bootsAt    = "rayfleet.sandbox/boots-at"
	usdPerHour = "rayfleet.sandbox/usd-per-hour"
	// How long the AWS provider avoids an offering that EC2 has refused.
	refusalMemory = 3 * time.Minute
)

// cloud keeps no list of instances. A launched NodeClaim is one, so a restart loses none.
type cloud struct {
	kube         client.Client
	overlays     *nodeoverlay.InstanceTypeStore
	region       region
	typesByClass sync.Map
	refusals     sync.Map
}

func newCloud(kube client.Client, overlays *nodeoverlay.InstanceTypeStore, description []byte) *cloud {
	c := &cloud{kube: kube, overlays: overlays}
	lo.Must0(json.Unmarshal(description, &c.region))
	return c
}

type choice struct {
	*cloudprovider.InstanceType
	offering *cloudprovider.Offering
}

// Create asks for one capacity type, as the AWS provider does, and launches its cheapest offering.
func (c *cloud) Create(ctx context.Context, claim *karpenter.NodeClaim) (*karpenter.NodeClaim, error) {
	choices, err := c.choices(ctx, claim)
	if err != nil {
		return nil, err
	}
	now := c.settings(ctx)
	for _, capacityType := range []string{karpenter.CapacityTypeReserved, karpenter.CapacityTypeSpot, karpenter.CapacityTypeOnDemand} {
		inStock := lo.Filter(choices[capacityType], func(one choice, _ int) bool {
			key := one.Name + "/" + capacityType
			soldOut := lo.Some(now.soldOut, []string{one.Name, capacityType, key})
			if soldOut {
				c.refusals.Store(key, time.Now().Add(refusalMemory/time.Duration(now.timeLapse)))
			}
			return !soldOut
		})
		if len(inStock) > 0 {
			cheapest := lo.MinBy(inStock, func(a, b choice) bool { return a.offering.Price < b.offering.Price })
			return launched(claim, cheapest, now.bootTime), nil
		}
		if len(choices[capacityType]) > 0 {
			return nil, cloudprovider.NewInsufficientCapacityError(fmt.Errorf("%s capacity is sold out", capacityType))
		}
	}
	return nil, cloudprovider.NewInsufficientCapacityError(errors.New("no offering is available"))
}

func (c *cloud) choices(ctx context.Context, claim *karpenter.NodeClaim) (map[string][]choice, error) {
	types, err := c.offered(ctx, claim.Spec.NodeClassRef.Name, claim.Spec.Requirements)
	if err == nil && options.FromContext(ctx).FeatureGates.NodeOverlay {
		types, err = c.overlays.ApplyAll(claim.Labels[karpenter.NodePoolLabelKey], types)
	}
	requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	byCapacityType := map[string][]choice{}
	for _, one := range types {
		if resources.Fits(claim.Spec.Resources.Requests, one.Allocatable()) {
			for _, offering := range one.Offerings.Available().Compatible(requirements) {
				byCapacityType[offering.CapacityType()] = append(byCapacityType[offering.CapacityType()], choice{one, offering})
			}
		}
	}
	return byCapacityType, err
}

func launched(claim *karpenter.NodeClaim, chosen choice, bootTime time.Duration) *karpenter.NodeClaim {
	instance := &karpenter.NodeClaim{}
	instance.Labels = map[string]string{}
	for _, requirement := range slices.Concat(chosen.Requirements.Values(), chosen.offering.Requirements.Values()) {
		if requirement.Len() == 1 {
			instance.Labels[requirement.Key] = requirement.Any()
		}
	}
	instance.Annotations = map[string]string{
		bootsAt:    time.Now().Add(bootTime).Format(time.RFC3339Nano),
		usdPerHour: fmt.Sprintf("%.4f", chosen.offering.Price),
	}
	some := func(_ core.ResourceName, amount resource.Quantity) bool { return !amount.IsZero() }
	instance.Status.ProviderID = "simulated:///" + claim.Name
	instance.Status.Capacity = lo.PickBy(chosen.Capacity, some)
	instance.Status.Allocatable = lo.PickBy(chosen.Allocatable(), some)
	return instance
}

func (c *cloud) Delete(context.Context, *karpenter.NodeClaim) error {
	return cloudprovider.NewNodeClaimNotFoundError(errors.New("the instance is terminated"))
}

func (c *cloud) Get(ctx context.Context, id string) (*karpenter.NodeClaim, error) {
	claims, err := c.List(ctx)
	if claim, ok := lo.Find(claims, func(claim *karpenter.NodeClaim) bool { return claim.Status.ProviderID == id }); ok || err != nil {
		return claim, err
	}
	return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("no instance %s", id))
}

func (c *cloud) List(ctx context.Context) ([]*karpenter.NodeClaim, error) {
	var claims karpenter.NodeClaimList
	err := c.kube.List(ctx, &claims)
	return lo.Filter(lo.ToSlicePtr(claims.Items), func(claim *karpenter.NodeClaim, _ int) bool {
		return claim.Status.ProviderID != ""
	}), err
}

func (c *cloud) IsDrifted(context.Context, *karpenter.NodeClaim) (cloudprovider.DriftReason, error) {
	return "", nil
}

func (c *cloud) RepairPolicies() []cloudprovider.RepairPolicy { return nil }

func (c *cloud) Name() string { return "simulated-ec2" }

func (c *cloud) GetSupportedNodeClasses() []status.Object {
	return []status.Object{&aws.EC2NodeClass{}}
}
