// An excerpt of an operator, for `ownerrefs lint` to read. It is not meant to be built.
package main

import (
	"context"

	cachev1 "example.com/cache/api/v1"
	appsv1 "k8s.io/api/apps/v1"
	ctrl "sigs.k8s.io/controller-runtime"
)

func (r *Reconciler) createDeployment(ctx context.Context, cache *cachev1.Memcached) error {
	deployment := &appsv1.Deployment{}
	deployment.Name, deployment.Namespace = cache.Name, cache.Namespace
	if err := ctrl.SetControllerReference(cache, deployment, r.Scheme); err != nil {
		return err
	}
	return r.Create(ctx, deployment)
}
