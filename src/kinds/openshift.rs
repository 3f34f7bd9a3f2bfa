//! The kinds that OpenShift serves from aggregated API servers, where no look-up can find them.

use super::table::{Api, cluster, namespaced};

/// OpenShift's aggregated groups. Some also hold custom resources, which are looked up.
pub const OPENSHIFT: &[Api] = &[
    Api {
        group: "apps.openshift.io",
        version: "v1",
        kinds: &[namespaced("DeploymentConfig", "deploymentconfigs")],
    },
    Api {
        group: "authorization.openshift.io",
        version: "v1",
        kinds: &[
            cluster("ClusterRole", "clusterroles"),
            cluster("ClusterRoleBinding", "clusterrolebindings"),
            namespaced("Role", "roles"),
            namespaced("RoleBinding", "rolebindings"),
        ],
    },
    Api {
        group: "build.openshift.io",
        version: "v1",
        kinds: &[namespaced("Build", "builds"), namespaced("BuildConfig", "buildconfigs")],
    },
    Api {
        group: "image.openshift.io",
        version: "v1",
        kinds: &[
            cluster("Image", "images"),
            cluster("ImageSignature", "imagesignatures"),
            namespaced("ImageStream", "imagestreams"),
            namespaced("ImageStreamImage", "imagestreamimages"),
            namespaced("ImageStreamTag", "imagestreamtags"),
            namespaced("ImageTag", "imagetags"),
        ],
    },
    Api {
        group: "oauth.openshift.io",
        version: "v1",
        kinds: &[
            cluster("OAuthAccessToken", "oauthaccesstokens"),
            cluster("OAuthAuthorizeToken", "oauthauthorizetokens"),
            cluster("OAuthClient", "oauthclients"),
            cluster("OAuthClientAuthorization", "oauthclientauthorizations"),
            cluster("UserOAuthAccessToken", "useroauthaccesstokens"),
        ],
    },
    Api { group: "project.openshift.io", version: "v1", kinds: &[cluster("Project", "projects")] },
    Api {
        group: "quota.openshift.io",
        version: "v1",
        kinds: &[namespaced("AppliedClusterResourceQuota", "appliedclusterresourcequotas")],
    },
    Api { group: "route.openshift.io", version: "v1", kinds: &[namespaced("Route", "routes")] },
    Api {
        group: "security.openshift.io",
        version: "v1",
        kinds: &[cluster("RangeAllocation", "rangeallocations")],
    },
    Api {
        group: "template.openshift.io",
        version: "v1",
        kinds: &[
            cluster("BrokerTemplateInstance", "brokertemplateinstances"),
            namespaced("Template", "templates"),
            namespaced("TemplateInstance", "templateinstances"),
        ],
    },
    Api {
        group: "user.openshift.io",
        version: "v1",
        kinds: &[
            cluster("Group", "groups"),
            cluster("Identity", "identities"),
            cluster("User", "users"),
            cluster("UserIdentityMapping", "useridentitymappings"),
        ],
    },
];
