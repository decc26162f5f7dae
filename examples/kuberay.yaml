# kubectl apply -f examples/kuberay.yaml, with KubeRay 1.6 or later.
# The image needs cosgnn and ray[default], since KubeRay submits jobs through the dashboard.
# Only the head mounts the volume, which holds study.yaml, the data and the run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: cosgnn
spec:
  entrypoint: >-
    cosgnn sweep /store/study.yaml --data-dir /store/data
    --address auto --device cuda --out /store/run
  backoffLimit: 5 # A new cluster goes on with the same run.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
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
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                resources:
                  limits: {cpu: "2", memory: 16Gi, nvidia.com/gpu: "1"}
