# kubectl apply -f examples/kuberay.yaml, with KubeRay 1.6 or later.
# The image needs cosgnn, and ray[default] of the release below: KubeRay submits jobs through it.
# Only the head mounts the volume, which holds study.yaml, the data and the run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: cosgnn
spec:
  # A job joins its cluster by itself. With no worker up yet, only --device says to ask for GPUs.
  entrypoint: >-
    cosgnn sweep /store/study.yaml --data-dir /store/data
    --device cuda --out /store/run
  backoffLimit: 5 # A new cluster goes on with the same run.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # Keeps the head for the driver.
      template:
        spec:
          containers:
            - name: head
              image: YOUR_IMAGE
              resources:
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts:
                - {name: store, mountPath: /store}
          volumes:
            - name: store
              persistentVolumeClaim: {claimName: YOUR_CLAIM}
    workerGroupSpecs:
      - groupName: gpus
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                resources:
                  limits: {cpu: "2", memory: 16Gi, nvidia.com/gpu: "1"}
