package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	aws "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	"github.com/aws/karpenter-provider-aws/pkg/providers/instancetype"
	"github.com/samber/lo"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpenter "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

type region struct {
	Name    string
	Subnets []aws.Subnet
	Types   []struct {
		ec2.InstanceTypeInfo
		Prices map[string]float64 // By capacity type.
	}
}

// settings is the ConfigMap through which a user changes the running simulation.
type settings struct {
	bootTime     time.Duration
	timeLapse    int
	soldOut      []string
	reservations map[string]reservation // By id.
}

type reservation struct {
	InstanceType, ZoneID string
	Count                int
	Type                 aws.CapacityReservationType
}

func (c *cloud) settings(ctx context.Context) settings {
	var found core.ConfigMap
	// A setting that is missing or cannot be read is at its zero.
	_ = c.kube.Get(ctx, client.ObjectKey{Namespace: "kube-system", Name: "simulated-ec2"}, &found)
	bootTime, _ := time.ParseDuration(found.Data["bootTime"])
	lapse, _ := strconv.Atoi(found.Data["timeLapse"])
	var reservations map[string]reservation
	_ = json.Unmarshal([]byte(found.Data["reservations"]), &reservations)
	return settings{bootTime, max(lapse, 1), strings.Fields(found.Data["soldOut"]), reservations}
}

func (c *cloud) GetInstanceTypes(ctx context.Context, pool *karpenter.NodePool) ([]*cloudprovider.InstanceType, error) {
	spec := pool.Spec.Template.Spec
	return c.offered(ctx, spec.NodeClassRef.Name, spec.Requirements)
}

// offered leaves out the types that the requirements exclude, which saves Karpenter much work.
func (c *cloud) offered(ctx context.Context, className string, wanted []karpenter.NodeSelectorRequirementWithMinValues) ([]*cloudprovider.InstanceType, error) {
	var class aws.EC2NodeClass
	if err := c.kube.Get(ctx, client.ObjectKey{Name: className}, &class); err != nil {
		return nil, err
	}
	if len(class.Status.Subnets) == 0 {
		return nil, fmt.Errorf("%s has no subnets yet", className)
	}
	requirements := scheduling.NewNodeSelectorRequirementsWithMinValues(wanted...)
	var types []*cloudprovider.InstanceType
	for index, one := range c.resolved(ctx, &class) {
		if one.Requirements.Intersects(requirements) == nil {
			types = append(types, &cloudprovider.InstanceType{
				Name: one.Name, Requirements: one.Requirements, Capacity: one.Capacity, Overhead: one.Overhead,
				Offerings: c.offerings(ctx, one.Name, c.region.Types[index].Prices, &class),
			})
		}
	}
	return types, nil
}

// resolved gives each type's labels, capacity and overhead, as the AWS provider computes them.
func (c *cloud) resolved(ctx context.Context, class *aws.EC2NodeClass) []*cloudprovider.InstanceType {
	resolver := instancetype.NewDefaultResolver(c.region.Name)
	key := fmt.Sprint(resolver.CacheKey(class), len(class.Status.Subnets))
	if types, ok := c.typesByClass.Load(key); ok {
		return types.([]*cloudprovider.InstanceType)
	}
	zones := lo.Map(c.region.Subnets, func(subnet aws.Subnet, _ int) string { return subnet.Zone })
	var types []*cloudprovider.InstanceType
	for _, one := range c.region.Types {
		types = append(types, resolver.Resolve(ctx, one.InstanceTypeInfo, zones, class))
	}
	c.typesByClass.Store(key, types)
	return types
}

func (c *cloud) offerings(ctx context.Context, name string, prices map[string]float64, class *aws.EC2NodeClass) (all cloudprovider.Offerings) {
	for _, subnet := range c.region.Subnets {
		for capacityType, price := range prices {
			all = append(all, &cloudprovider.Offering{
				Requirements: offeringLabels(subnet, capacityType, nil),
				Price:        price,
				Available:    !c.refusedLately(name, capacityType),
			})
		}
	}
	for _, reservation := range class.Status.CapacityReservations {
		if reservation.InstanceType == name {
			subnet, _ := lo.Find(c.region.Subnets, func(s aws.Subnet) bool { return s.Zone == reservation.AvailabilityZone })
			left := c.leftOf(ctx, reservation.ID)
			all = append(all, &cloudprovider.Offering{
				Requirements: offeringLabels(subnet, karpenter.CapacityTypeReserved, map[string]string{
					aws.LabelCapacityReservationID:   reservation.ID,
					aws.LabelCapacityReservationType: string(reservation.ReservationType),
				}),
				Available:           left > 0,
				ReservationCapacity: left,
			})
		}
	}
	return all
}

func offeringLabels(subnet aws.Subnet, capacityType string, reservation map[string]string) scheduling.Requirements {
	labels := scheduling.NewLabelRequirements(lo.Assign(reservation, map[string]string{
		core.LabelTopologyZone:         subnet.Zone,
		aws.LabelTopologyZoneID:        subnet.ZoneID,
		karpenter.CapacityTypeLabelKey: capacityType,
	}))
	for key := range cloudprovider.ReservedCapacityLabels {
		if !labels.Has(key) {
			labels.Add(scheduling.NewRequirement(key, core.NodeSelectorOpDoesNotExist))
		}
	}
	return labels
}

// refusedLately is how Karpenter learns of a shortage: a launch fails, and it avoids that offering.
func (c *cloud) refusedLately(name, capacityType string) bool {
	until, ok := c.refusals.Load(name + "/" + capacityType)
	return ok && time.Now().Before(until.(time.Time))
}

// reservations are those that the node class selects by id.
func (c *cloud) reservations(ctx context.Context, class *aws.EC2NodeClass) (found []aws.CapacityReservation) {
	all := c.settings(ctx).reservations
	for _, term := range class.Spec.CapacityReservationSelectorTerms {
		one := all[term.ID]
		if subnet, ok := lo.Find(c.region.Subnets, func(s aws.Subnet) bool { return s.ZoneID == one.ZoneID }); ok {
			found = append(found, aws.CapacityReservation{
				ID: term.ID, InstanceType: one.InstanceType, ReservationType: one.Type,
				AvailabilityZone: subnet.Zone, OwnerID: "000000000000",
				InstanceMatchCriteria: "targeted", State: aws.CapacityReservationStateActive,
			})
		}
	}
	return found
}

func (c *cloud) leftOf(ctx context.Context, id string) int {
	claims, _ := c.List(ctx)
	taken := lo.CountBy(claims, func(claim *karpenter.NodeClaim) bool {
		return claim.Labels[aws.LabelCapacityReservationID] == id
	})
	return max(c.settings(ctx).reservations[id].Count-taken, 0)
}
