# Is the way clear? A quick classifier answers every frame. A vision-language model is on call.
#   llama-server -m MODEL.gguf --mmproj MMPROJ.gguf --alias smolvlm
#   ros2 launch mpdf_ros arbiter.launch.xml config:=language_model.yaml
#   ros2 launch mpdf_ros agent.launch.xml config:=language_model.yaml source:=expert
/**:
  ros__parameters:
    labels: [clear, blocked]
    safe_label: blocked
    deadline_ms: 1000

    sources:
      camera:
        topic: camera/opinion     # a vision_msgs/Classification or an mpdf_msgs/Opinion
      expert:                     # it has no topic, so it speaks only when asked
        refine:
          request_topic: expert/request
          topic: expert/answer    # record this one for replay and `mpdf teach`
          max_in_flight: 1        # one question at a time
          timeout_ms: 60000       # a model on a CPU can take that long
        perception:
          image_topic: camera/image_raw   # raw or compressed
          language_model:
            endpoint: http://127.0.0.1:8080/v1
            model: smolvlm
            question: Is the way ahead clear or blocked?
            # api_key_env: EXPERT_API_KEY   # the variable that holds the key, if the server wants one

    deliberation:
      cost_budget: 0.05           # each question costs 1, so at most one case in twenty
